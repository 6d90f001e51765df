import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch import nn

from rumorray.training.stand_in import DEVICE, stand_in
from rumorray.training.upload import upload


def transfers_of(work):
    """In a training step that also does the work, on a vector on the device."""
    with stand_in() as device:
        layer, values = nn.Linear(3, 1).to(DEVICE), torch.arange(3.0).to(DEVICE)
        for _ in range(3):
            work(values)
            layer(values).sum().backward()
    return device.transfers_a_step


@pytest.mark.parametrize(
    ("work", "transfers"),
    [
        (lambda values: values * torch.tensor(2) + torch.ones(3, device=DEVICE), (0, 0)),
        (lambda values: torch.ones(3).to(values), (1, 0)),
        (lambda values: values.copy_(torch.ones(3)), (1, 0)),
        (lambda values: torch.as_tensor(np.ones(3), device=DEVICE), (1, 0)),
        (lambda values: values.new_tensor([1, 2]), (1, 0)),
        (lambda values: values[np.array([0, 2])], (1, 0)),
        (lambda values: values.cpu().numpy(), (0, 1)),
        (lambda values: torch.ones(3).copy_(values), (0, 1)),
        (lambda values: values.tolist(), (0, 1)),
        (lambda values: bool(values.sum()), (0, 1)),
        (lambda values: values[values > 0], (0, 1)),
        (lambda values: values.long().bincount(), (0, 1)),
    ],
)
def test_counts_each_transfer_and_each_wait(work, transfers):
    assert transfers_of(work) == transfers


@pytest.mark.parametrize(
    "work",
    [
        lambda values: values + torch.ones(3),
        lambda values: values.index_select(0, torch.tensor([0])),
        lambda values: torch.ones(3)[values.long()],
        lambda values: nn.Linear(3, 1)(values),
    ],
)
def test_refuses_tensors_on_two_devices(work):
    with pytest.raises(RuntimeError, match="two devices"):
        transfers_of(work)


def test_refuses_numpy_as_a_gpu_does():
    with pytest.raises((RuntimeError, TypeError), match="numpy"):
        transfers_of(lambda values: values.numpy())


@pytest.mark.parametrize("mode", [torch.no_grad, torch.inference_mode])
def test_scores_as_the_cpu_does(mode):
    layer, values = nn.Linear(3, 2), torch.randn(4, 3)
    expected = layer(values)[1:].T.detach()
    with stand_in():
        layer.to(DEVICE)
        with mode():
            torch.testing.assert_close(layer(values.to(DEVICE))[1:].T.cpu(), expected)


def test_keeps_the_numbers_of_python_lists():
    with stand_in():
        values = torch.tensor([3.0, 4.0, 5.0], device=DEVICE)
        values[[0]] = 7.0
        assert (values[[2, 0]] + values.new_tensor([1, 2])).tolist() == [6, 9]


DTYPES = st.sampled_from([torch.bool, torch.bfloat16, torch.int32, torch.float32, torch.int64])


@given(st.lists(st.tuples(DTYPES, st.lists(st.integers(0, 3), max_size=3)), max_size=5))
def test_a_batch_goes_up_whole_in_one_transfer(kinds):
    torch.manual_seed(0)
    tensors = [(3 * torch.rand(shape)).to(dtype).transpose(0, -1) for dtype, shape in kinds]
    stays = np.arange(3)
    with stand_in() as device:
        first, rest = upload((tensors[:1], {"tensors": tensors[1:], "stays": stays}), DEVICE)
        assert device.steps[0]["uploads"] == bool(kinds)
        moved = first + rest["tensors"]
        assert all(str(tensor.device) == DEVICE for tensor in moved)
        torch.testing.assert_close([tensor.cpu() for tensor in moved], tensors, rtol=0, atol=0)
    assert rest["stays"] is stays
