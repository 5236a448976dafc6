"""Seconds per frame of the tube method's heaviest stages, with stock libraries and their usual settings."""

import json
import os
import sys
import time
from pathlib import Path

import cv2
import numpy as np
import torch
from skimage.segmentation import slic
from transformers import DetrConfig, DetrForObjectDetection, ResNetConfig

torch.set_num_threads(os.cpu_count())
# The published configuration needs timm and torchvision. This is the same network, and weights do not change its time.
model = DetrForObjectDetection(DetrConfig(backbone_config=ResNetConfig(out_features=["stage4"]))).eval()
pictures = [cv2.imread(str(path))[..., ::-1].copy() for path in sorted(Path(sys.argv[1]).glob("*.jpg"))[:4]]
box = cv2.boundingRect(cv2.imread(sys.argv[2], cv2.IMREAD_GRAYSCALE))


def detect(picture):
    pixels = torch.tensor(cv2.resize(picture, (1333, 749))).permute(2, 0, 1)[None] / 255
    with torch.inference_mode():
        model(pixel_values=pixels)


def flow(picture):
    greys = (cv2.cvtColor(each, cv2.COLOR_RGB2GRAY) for each in (picture, pictures[0]))
    cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_MEDIUM).calc(*greys, None)


def grabcut(picture):
    cv2.grabCut(picture, np.zeros(picture.shape[:2], np.uint8), box, None, None, 5, cv2.GC_INIT_WITH_RECT)


def superpixels(picture):
    slic(picture, n_segments=picture[..., 0].size // 64)


seconds = {}
for stage in (detect, flow, grabcut, superpixels):
    stage(pictures[0])
    began = time.perf_counter()
    for each in pictures[1:]:
        stage(each)
    seconds[stage.__name__] = (time.perf_counter() - began) / len(pictures[1:])
print(json.dumps(seconds))
