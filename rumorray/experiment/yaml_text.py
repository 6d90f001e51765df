"""YAML as people write it by hand, less what would be misread or would never end."""

from collections import Counter
from itertools import chain
from typing import IO, Any

import yaml

from rumorray.errors import UserError

MOST_VALUES = 100_000  # with each alias written out
MOST_NESTING = 30


def read_yaml(text: str | IO[bytes], subject: str) -> Any:
    try:
        return yaml.load(text, _Loader)
    except (yaml.YAMLError, ValueError) as error:  # the second for a date that does not exist
        raise UserError(f"{subject} is not valid YAML: {error}") from error
    except RecursionError as error:
        raise UserError(f"{subject} is nested deeper than the limit of {MOST_NESTING} levels.") from error


class _Loader(yaml.SafeLoader):
    def construct_document(self, node: yaml.Node) -> Any:
        waiting, values = [(node, 0)], 1
        while waiting:
            parent, depth = waiting.pop()
            if depth > MOST_NESTING:
                raise RecursionError
            if isinstance(parent, yaml.CollectionNode):
                children = list(chain(*parent.value)) if isinstance(parent, yaml.MappingNode) else parent.value
                if (values := values + len(children)) > MOST_VALUES:
                    raise yaml.YAMLError(f"it has more than the limit of {MOST_VALUES:,} values.")
                waiting += [(child, depth + 1) for child in children]
        return super().construct_document(node)

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        """PyYAML would silently keep the last of a repeated key."""
        keys = [str(key.value) for key, _ in node.value]
        if repeated := [key for key, uses in Counter(keys).items() if uses > 1]:
            raise yaml.MarkedYAMLError(problem=f"'{repeated[0]}' is given twice", problem_mark=node.start_mark)
        return super().construct_mapping(node, deep)
