import json

import napari
import numpy as np

from .. import screen

viewer = napari.Viewer()
viewer.add_image(np.stack([screen.picture(frame) for frame in range(screen.FRAMES)]), rgb=True)
own = viewer.add_labels(np.stack([screen.tiles(frame, 240) for frame in range(screen.FRAMES)]))
viewer.add_labels(np.stack([screen.tiles(frame, 170) for frame in range(screen.FRAMES)]), opacity=0.3)
canvas = viewer.window._qt_viewer.canvas.native
screen.fit_canvas(canvas)
viewer.reset_view(margin=0)
viewer.layers.selection.active = own
own.mode, own.brush_size, own.selected_label = "paint", screen.BRUSH, 99
viewer.dims.set_current_step(0, 0)
screen.wait(2)
figures = screen.time_brush(canvas) | screen.time_steps(canvas, lambda frame: viewer.dims.set_current_step(0, frame))
print(json.dumps(figures | {"memory": screen.megabytes()}))
viewer.close()
