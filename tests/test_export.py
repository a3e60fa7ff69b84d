import numpy as np
import onnxruntime
from support import gap, sample_photo


def test_onnx_runtime_paints_what_impasto_does(cli, tmp_path, style_file, painter):
    assert cli("export", style_file, "-o", "style.onnx").code == 0
    data = (tmp_path / "style.onnx").read_bytes()
    assert [path.name for path in tmp_path.iterdir()] == ["style.onnx"]
    assert len(data) < 2e6
    assert b"export.py" not in data
    session = onnxruntime.InferenceSession(data)
    assert [
        [port.name for port in ports] for ports in (session.get_inputs(), session.get_outputs())
    ] == [["photo"], ["painting"]]
    photos = [sample_photo(size) for size in ((512, 341), (333, 511), (64, 64), (17, 5), (1, 1))]
    for photo in (*photos, photos[0].convert("L").convert("RGB")):
        pixels = np.asarray(photo, np.float32).transpose(2, 0, 1)[None] / 255
        (painting,) = session.run(None, {"photo": pixels})
        assert gap(painting[0].transpose(1, 2, 0) * 255, painter(photo)) < 0.5
