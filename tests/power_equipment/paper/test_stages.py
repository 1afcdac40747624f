import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from lineside.dsp.mel import mel_edges
from lineside.power_equipment.paper.encoders import Photos
from lineside.power_equipment.paper.inputs import BANDS, SIDE, STEPS, local_contrast, mel_frames
from lineside.power_equipment.paper.settings import PaperSettings
from lineside.power_equipment.paper.stages import CoupledAttention, FirstStage, feedback_loss


@given(st.floats(100, 6000), st.floats(0.5, 5), st.floats(-3, 0))
def test_a_tone_lights_its_mel_band_at_any_gain_and_length(hz, seconds, log_gain):
    tone = np.sin(2 * np.pi * hz * np.arange(int(seconds * 16000)) / 16000)
    frames = mel_frames(10**log_gain * tone, 16000)
    assert frames.shape == (STEPS, BANDS)
    nearest = np.abs(mel_edges(BANDS, 30, 7200)[1:-1] - hz).argmin()
    assert np.abs(frames.argmax(axis=1) - nearest).max() <= 1
    assert np.exp(frames).sum(axis=1).mean() == pytest.approx(1, abs=1e-3)


def attend(layer, query, key, value):
    """Eqs. 6 to 11, head by head."""
    weights, biases = layer.in_proj_weight.chunk(3), layer.in_proj_bias.chunk(3)
    projected = (x @ w.T + b for x, w, b in zip((query, key, value), weights, biases, strict=True))
    heads = zip(*(x.chunk(4, dim=-1) for x in projected), strict=True)
    each = [(q @ k.mT / q.shape[-1] ** 0.5).softmax(-1) @ v for q, k, v in heads]
    return layer.out_proj(torch.cat(each, dim=-1))


def test_the_coupled_attention_is_the_papers_equations():
    torch.manual_seed(0)
    module = CoupledAttention(PaperSettings(width=8))
    module.theta.data = torch.tensor([0.3, -0.8])
    states = torch.randn(2, 3, STEPS, 8)
    changes = states.diff(dim=2, prepend=torch.zeros(2, 3, 1, 8))
    offset = 0.3 * changes[0] - 0.8 * changes[1]
    qkv = [
        [states[i] @ w.T + offset for w in module.projections[i].weight.chunk(3)] for i in (0, 1)
    ]
    rows, received = module(states, torch.ones(3, 2))
    for own, other in (0, 1), (1, 0):
        expected = attend(module.vertical[own], *qkv[own])
        expected += attend(module.horizontal[own], qkv[own][0], *qkv[other][1:])
        torch.testing.assert_close(rows[own], expected)
    torch.testing.assert_close(received.mean(dim=-1), torch.ones(2, 3))


@pytest.mark.parametrize(
    ("left_out", "photo_present", "coupled"),
    [
        ({}, 1, True),
        ({}, 0, False),
        ({"affine": False}, 1, True),
        ({"cross_attention": False}, 1, True),
        ({"affine": False, "cross_attention": False}, 1, False),
    ],
)
def test_a_photo_reaches_the_sound_only_through_the_coupling(left_out, photo_present, coupled):
    torch.manual_seed(0)
    stage = FirstStage(3, PaperSettings(width=8, **left_out), (True, True)).eval()
    photos = torch.randint(256, (2, SIDE, SIDE, 3), dtype=torch.uint8)
    photos[1, : SIDE // 2] = 0
    frames = torch.randn(1, STEPS, BANDS).expand(2, -1, -1).contiguous()
    scores = stage(photos, frames, torch.tensor([[photo_present, 1.0]] * 2))[0]
    assert torch.allclose(scores[0, 1], scores[1, 1], atol=1e-6, rtol=0) != coupled


def test_feedback_adds_the_rms_disagreement_to_the_error():
    scores, labels = torch.zeros(1, 2), torch.tensor([0])
    agreed, opposed = (
        feedback_loss(scores, labels, torch.tensor([first])) for first in ([0.5, 0.5], [1.0, 0.0])
    )
    assert agreed.item() == pytest.approx(np.log(2), abs=1e-3)
    assert (opposed - agreed).item() == pytest.approx(0.2 * 0.5, abs=1e-3)


def test_local_contrast_forgets_the_sky_and_keeps_a_thin_line():
    skies = [np.full((96, 96, 3), colour, np.uint8) for colour in ((90, 140, 230), (200, 160, 99))]
    for sky in skies:
        assert np.all(local_contrast(sky) == 128)
        sky[40] //= 5
    one, other = (local_contrast(sky).mean(axis=2) for sky in skies)
    assert one[40].max() < 50
    assert np.abs(one - other).max() < 5


def test_training_mirrors_every_other_photo_and_keeps_its_colours(monkeypatch):
    monkeypatch.setattr(torch, "randn", torch.zeros)
    photo = torch.randint(256, (1, 96, 96, 3), dtype=torch.uint8)
    mirrored, plain = Photos()(photo.repeat(2, 1, 1, 1))
    torch.testing.assert_close(mirrored, plain.flip(2))
