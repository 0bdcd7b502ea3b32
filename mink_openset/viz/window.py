"""The viewer's window, in Open3D."""

import time
from dataclasses import replace

import numpy as np
import open3d as o3d
from open3d.visualization import gui, rendering

from mink_openset.errors import InputError
from mink_openset.viz.exhibit import Exhibit
from mink_openset.viz.framing import Framing
from mink_openset.viz.pictures import legend
from mink_openset.viz.rendering import daylight, spacing
from mink_openset.viz.views import available, flagged, score_bar

SIZE = 1280, 800
PANEL = 17  # wide, in ems
FIELD_OF_VIEW = 30  # degrees, upright
ARROWS = {int(getattr(gui.KeyName, key)): way for key, way in (("LEFT", -1), ("RIGHT", 1))}
HELP = "Drag turns, Ctrl-drag pans. 1-6: views. Left, right: threshold. F: first view. Q: quit."


def show(exhibit: Exhibit, name: str, view: str, threshold: float, whole: bool) -> None:
    """Returns when the window is closed."""
    gui.Application.instance.initialize()
    Window(exhibit, name, view, threshold, whole)
    gui.Application.instance.run()


def _create(title: str) -> gui.Window:
    try:
        return gui.Application.instance.create_window(title, *SIZE)
    except RuntimeError as error:
        raise InputError(
            f"Open3D cannot open a window ({error}); on Debian or Ubuntu run "
            "apt install libvulkan1 mesa-vulkan-drivers, or pass --screenshot out.png"
        ) from error


class Window:
    def __init__(
        self, exhibit: Exhibit, name: str, view: str, threshold: float, whole: bool
    ) -> None:
        self._exhibit, self._name, self._views = exhibit, name, available(exhibit)
        self._bar = score_bar(exhibit, threshold)
        self._framing = Framing.of(exhibit.scene.xyz)
        self._light = daylight(exhibit.scene.xyz, self._framing) / 255
        self._threshold, self._stale, self._legend_size = threshold, True, (0, 0)

        self._window = window = _create(name)
        self._scene = gui.SceneWidget()
        self._scene.scene = rendering.Open3DScene(window.renderer)
        self._scene.scene.set_background([1, 1, 1, 1])
        self._scene.scene.view.set_post_processing(False)  # It would tint the legend's colours.
        self._scene.set_view_controls(gui.SceneWidget.Controls.ROTATE_CAMERA_SPHERE)
        self._clouds = self._add_clouds()
        self._panel, self._legend = self._controls(view, whole), gui.ImageWidget()
        for widget in (self._scene, self._panel, self._legend):
            window.add_child(widget)
        window.set_on_layout(self._lay_out)
        window.set_on_key(self._press)
        window.set_on_tick_event(self._refresh)
        self._lay_out(None)
        self._look()
        self._refresh()

    def _add_clouds(self) -> dict[str, tuple[np.ndarray, o3d.t.geometry.PointCloud]]:
        xyz, shell, clouds = self._exhibit.scene.xyz, self._framing.shell, {}
        material = rendering.MaterialRecord()
        material.shader = "defaultUnlit"
        pixels = np.median(spacing(xyz, self._framing)) * SIZE[0] / self._framing.size[0]
        material.point_size = np.clip(pixels, 2, 8) * self._window.scaling
        for name, rows in ("inside", np.flatnonzero(~shell)), ("shell", np.flatnonzero(shell)):
            if len(rows):
                cloud = o3d.t.geometry.PointCloud(xyz[rows])
                cloud.point.colors = np.zeros((len(rows), 3), np.float32)
                self._scene.scene.add_geometry(name, cloud, material, False)
                clouds[name] = rows, cloud
        return clouds

    def _controls(self, view: str, whole: bool) -> gui.Vert:
        em = self._window.theme.font_size
        self._choice = gui.Combobox()
        for name in self._views:
            self._choice.add_item(name)
        self._choice.selected_text = view
        self._choice.set_on_selection_changed(self._change)
        self._slider = gui.Slider(gui.Slider.DOUBLE)
        low, *_, high = self._bar.values
        self._slider.set_limits(min(low, self._threshold), max(high, self._threshold))
        self._slider.double_value = self._threshold
        self._slider.set_on_value_changed(self._move_threshold)
        self._count = gui.Label("\n")
        self._cut = gui.Checkbox("Cut away the ceiling and near walls")
        self._cut.checked, self._cut.visible = not whole, "shell" in self._clouds
        self._cut.set_on_checked(self._change)

        panel = gui.Vert(em // 3, gui.Margins(*[em // 2] * 4))
        view_label, threshold_label = gui.Label("View"), gui.Label("Threshold")
        for widget in (view_label, self._choice, threshold_label, self._slider, self._count):
            panel.add_child(widget)
        panel.add_child(self._cut)
        panel.add_child(gui.Label(HELP))
        return panel

    def _lay_out(self, _: object) -> None:
        room, em = self._window.content_rect, self._window.theme.font_size
        width, top = PANEL * em, 16 * em
        left = max(room.width - width, 1)
        self._scene.frame = gui.Rect(room.x, room.y, left, room.height)
        self._panel.frame = gui.Rect(left, room.y, width, top)
        self._legend.frame = gui.Rect(left, room.y + top, width, max(room.height - top, 12 * em))
        self._stale |= self._legend_size != (width, self._legend.frame.height)

    def _look(self) -> None:
        framing, frame = self._framing, self._scene.frame
        aspect, half = frame.width / frame.height, np.tan(np.radians(FIELD_OF_VIEW / 2))
        distance = max(framing.size[0] / aspect, framing.size[1]) / (2 * half) + framing.size[2] / 2
        radius = np.linalg.norm(framing.size) / 2
        box = o3d.geometry.AxisAlignedBoundingBox(framing.centre - radius, framing.centre + radius)
        self._scene.setup_camera(FIELD_OF_VIEW, box, framing.centre)
        self._scene.look_at(framing.centre, framing.centre + distance * framing.axes[2], [0, 0, 1])

    def _change(self, *_: object) -> None:
        self._stale = True

    def _move_threshold(self, threshold: float) -> None:
        self._threshold = self._slider.double_value = threshold
        self._stale = True

    def _press(self, event: gui.KeyEvent) -> bool:
        if event.type != gui.KeyEvent.Type.DOWN:
            return False
        if 0 <= event.key - ord("1") < len(self._views):
            self._choice.selected_index = event.key - ord("1")
        elif event.key in ARROWS:
            share = self._bar.share(self._threshold) + ARROWS[event.key] / 40
            self._move_threshold(float(np.interp(share, self._bar.shares, self._bar.values)))
        elif event.key == gui.KeyName.C:
            self._cut.checked = not self._cut.checked
        elif event.key == gui.KeyName.F:
            self._look()
        elif event.key == gui.KeyName.Q:
            gui.Application.instance.quit()
        else:
            return False
        self._stale = True
        return True

    def _refresh(self) -> bool:
        """Repaints once a frame at most, however fast the slider moves. A busy renderer drops
        frames, the last one too, so it is asked again at ever longer intervals."""
        if self._stale:
            self._repaint()
            self._stale, self._changed, self._wait = False, time.monotonic(), 0.0
        if due := (since := time.monotonic() - self._changed) >= self._wait:
            self._wait = 1.5 * since + 0.05
            self._scene.force_redraw()
            self._window.post_redraw()
        return due

    def _repaint(self) -> None:
        view = self._choice.selected_text
        painting = self._views[view](self._exhibit, self._threshold)
        colors = painting.colors * self._light
        for name, (rows, cloud) in self._clouds.items():
            cloud.point.colors = colors.take(rows, 0)
            self._scene.scene.scene.update_geometry(name, cloud, rendering.Scene.UPDATE_COLORS_FLAG)
        if "shell" in self._clouds:
            self._scene.scene.show_geometry("shell", not self._cut.checked)
        self._legend_size = self._legend.frame.width, self._legend.frame.height
        image = legend(replace(painting, note=""), *self._legend_size)
        self._legend.update_image(o3d.geometry.Image(image))
        self._count.text = note = flagged(self._exhibit, self._threshold)
        self._window.title = f"{self._name}: {view}. {note}"
