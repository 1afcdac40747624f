import base64
import io
import re
from dataclasses import replace

import numpy as np
import pytest
import soundfile

import lineside
from lineside.evidence import Image, Part, Schematic, Sound
from lineside.message import Message
from lineside.report import findings as page_module


@pytest.fixture(scope="module")
def findings(impacts):
    recordings = [
        lineside.Recording(impacts(105.75, snr_db=-60), 24000, source="quiet"),
        lineside.Recording(np.zeros(24000), 24000, source="dead"),
        lineside.Recording(impacts(105.75), 24000, source="<b>轴承</b>"),
    ]
    return lineside.bearing.diagnose(recordings, rpm=1770, bearing="6205", unit="<script>")


@pytest.fixture
def page(tmp_path):
    def write(findings):
        lineside.write_report(findings, tmp_path / "report.html")
        return (tmp_path / "report.html").read_text(encoding="utf-8")

    return write


def test_the_page_is_ranked_escaped_and_self_contained(page, findings):
    html = page(findings)
    assert html.index("&lt;b&gt;轴承") < html.index("dead") < html.index("quiet")
    assert "<script" not in html
    assert {link[:5] for link in re.findall(r'src="([^"]*)', html)} == {"data:"}
    assert {link[0] for link in re.findall(r'href="([^"]*)', html)} == {"#"}
    assert html.count("<svg") == 2
    assert re.search(r">outer race, 105\.\d Hz</text>", html)
    assert "Simulated" not in html


@pytest.mark.parametrize("rate", [3000, 12000, 51200.5])
def test_the_sound_keeps_its_pitch(page, findings, rate):
    tone = np.sin(2 * np.pi * 440 * np.arange(int(rate)) / rate)
    html = page([replace(findings[0], evidence=(Sound("sound", Message("Sound"), tone, rate),))])
    played, played_rate = soundfile.read(
        io.BytesIO(base64.b64decode(re.search(r'base64,([^"]*)', html)[1]))
    )
    pitch = np.abs(np.fft.rfft(played)).argmax() * played_rate / len(played)
    assert pitch == pytest.approx(440, abs=2)


def test_a_shared_drawing_is_shown_once(page, findings):
    drawing = Schematic("train", Message("Train"), (Part("box", 0, 0, 9, 1, "轴 $1$ <i>"),))
    picture = Image("map", Message("Map"), np.eye(4))
    html = page([replace(findings[0], item=i, evidence=(drawing, picture)) for i in range(3)])
    assert html.count(">轴 $1$ &lt;i&gt;</text>") == 1
    assert html.count("<svg") == 4


def test_a_large_batch_stays_within_its_bytes(page, findings, monkeypatch):
    monkeypatch.setattr(page_module, "_MOST_MEDIA_BYTES", 200_000)
    html = page(findings * 100)
    assert html.count("<details") == 300
    assert len(html) < 800_000
