"""Objects that come as meshes. Their surface is kept as points, with its colours but no texture."""

from collections.abc import Iterator
from pathlib import Path

from mink_openset import io
from mink_openset.errors import InputError
from mink_openset.io.cloud import PointCloud

OBJECTS = *io.FORMATS, *io.MESHES
SURFACE_POINTS = 8192


def object_chunks(path: Path, size: int = io.CHUNK_POINTS) -> Iterator[PointCloud]:
    """A cloud as it is, or points drawn evenly from a mesh. A PLY may be either."""
    if path.suffix.lower() not in io.MESHES or not path.is_file():
        first = next(chunks := io.chunks(path, size))
        elements = getattr(first.extras, "elements", ())
        if not any(element.name == "face" and element.count for element in elements):
            yield first
            yield from chunks
            return
    yield _surface(path)


def _surface(path: Path) -> PointCloud:
    import trimesh

    with io.naming_the_fault(path, "mesh"):
        color, scene = None, trimesh.load_scene(path, skip_materials=True, process=False)
        if (mesh := scene.to_mesh()).area > 0:
            xyz, faces, *_ = trimesh.sample.sample_surface(mesh, SURFACE_POINTS, seed=0)
            if isinstance(mesh.visual, trimesh.visual.ColorVisuals) and mesh.visual.defined:
                color = mesh.visual.face_colors[faces, :3]
        elif not len(xyz := getattr(scene.to_geometry(), "vertices", [])):
            raise InputError(f"{path}: has no faces and no points; export it again")
    if path.suffix.lower() in (".glb", ".gltf"):  # Only glTF says which way is up: y.
        xyz = xyz[:, [0, 2, 1]] * (1, -1, 1)
    return PointCloud(PointCloud.from_arrays(xyz, color).fields, str(path))
