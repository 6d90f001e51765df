"""Every command on the whole of PHEME and on a million posts: python -m benchmarks.large"""

from benchmarks import commands

if __name__ == "__main__":
    commands.main("pheme-full,million")
