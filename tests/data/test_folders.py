from mink_openset.data.folders import scans_in
from tests.downloads import write


def test_only_the_users_scans_are_found(tmp_path):
    scans = ["08/velodyne/0.bin", "a.txt", "example/b.las", "notes/c.ply"]
    others = ["08/times.txt", "ReadMe.TXT", "run/config.yaml", "run/example/scan.ply"]
    others += ["found/names.txt", "found/objects.csv", "found/scans/a.ply", "__MACOSX/._a.txt"]
    for name in scans + others:
        write(tmp_path / name, "")
    assert scans_in(tmp_path) == [tmp_path / name for name in scans]
    assert scans_in(tmp_path / "run/example") == [tmp_path / "run/example/scan.ply"]
