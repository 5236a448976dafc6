"""Seconds per frame of SAM 2.1 tiny as transformers ships it, once its memory bank is full."""

import os
import sys
import time
from pathlib import Path

import numpy as np
import torch
from PIL import Image
from transformers import Sam2VideoInferenceSession, Sam2VideoModel

TIMED = 3
torch.set_num_threads(os.cpu_count())
model = Sam2VideoModel.from_pretrained("facebook/sam2.1-hiera-tiny").eval()
size, mask = (model.config.image_size,) * 2, Image.open(sys.argv[2])
session = Sam2VideoInferenceSession(video_height=mask.height, video_width=mask.width, dtype=torch.float32)
session.add_mask_inputs(session.obj_id_to_idx(1), 0, torch.tensor(np.array(mask.resize(size)) > 0).float()[None, None])
session.obj_with_new_inputs = [1]
times = []
for number, path in enumerate(sorted(Path(sys.argv[1]).glob("*.jpg"))[: model.config.num_maskmem + TIMED]):
    began = time.perf_counter()
    pixels = (np.array(Image.open(path).resize(size)) / 255 - (0.485, 0.456, 0.406)) / (0.229, 0.224, 0.225)
    model(session, frame_idx=number, frame=torch.tensor(pixels, dtype=torch.float32).permute(2, 0, 1)[None])
    times.append(time.perf_counter() - began)
print(np.mean(times[-TIMED:]))
