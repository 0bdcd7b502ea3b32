import shutil

import numpy as np
import pytest

import mink_openset


@pytest.mark.parametrize("labelled", [True, False])
def test_the_new_threshold_flags_its_rate_of_the_known_points(cli, run, scan, tmp_path, labelled):
    site, base = tmp_path / "site", shutil.copytree(run, tmp_path / "base")
    (site / "velodyne").mkdir(parents=True)
    points = np.fromfile(scan, "<f4").reshape(-1, 4) * np.float32([1, 1, 1.4, 1])
    points.tofile(site / "velodyne" / scan.name)
    codes = np.fromfile(scan.parents[1] / "labels/000000.label", "<u2")[::2]
    if labelled:
        shutil.copytree(scan.parents[1] / "labels", site / "labels")

    cli("calibrate", base, "--data", site)
    old, new = (
        mink_openset.load(tmp_path / name).predict(site / "velodyne" / scan.name)
        for name in ("base", "base-calibrated")
    )
    known = np.isin(codes, [2, 64]) | (not labelled)
    assert new.is_unknown[known].mean() == pytest.approx(0.05, abs=0.004)
    assert np.array_equal(new.scores, old.scores)
    assert (base / "model.safetensors").read_bytes() == (run / "model.safetensors").read_bytes()
    assert "already in use" in cli("calibrate", base, "--data", site, ok=False).stderr
