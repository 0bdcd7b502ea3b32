from mink_openset.data.folders import scans_in
from tests.downloads import write


def test_only_the_users_scans_are_found(tmp_path):
    scans = ["08/velodyne/0.bin", "a.txt", "example/b.las", "notes/c.ply"]
    others = ["08/times.txt", "ReadMe.TXT", "run/config.yaml", "run/example/scan.ply"]
    others += ["found/names.txt", "found/objects.csv", "found/scans/a.ply", "__MACOSX/._a.txt"]
    others += ["car/scene.gltf", "car/buffer.bin"]
    for name in scans + others:
        write(tmp_path / name, "")
    assert scans_in(tmp_path) == [tmp_path / name for name in scans]
    assert scans_in(tmp_path / "run/example") == [tmp_path / "run/example/scan.ply"]


def test_a_note_names_the_files_that_were_not_exported(tmp_path, capsys):
    for name in ("a.ptx", "a.laz", "b.STEP", "c.ptx", "photo.jpg"):
        write(tmp_path / name, "")
    assert scans_in(tmp_path) == [tmp_path / "a.laz"]
    assert f"left out {tmp_path / 'b.STEP'} and 1 more: not a format" in capsys.readouterr().err
