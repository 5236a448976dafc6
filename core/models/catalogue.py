"""The networks that Tubelab can run. Importing this loads none of their libraries."""

import hashlib
from dataclasses import dataclass, field
from functools import cached_property
from importlib.resources import files
from pathlib import Path

from ..files import cache_folder

WEIGHTS_FILE = "model.safetensors"


@dataclass(frozen=True)
class Model:
    """Where a network's weights come from, and which of the packaged graphs they fill."""

    title: str
    repository: str
    """On huggingface.co."""
    revision: str = field(repr=False)
    """The commit that is downloaded. It does not affect `folder`, since `sha256` identifies the weights."""
    sha256: str
    megabytes: int
    graphs: tuple[str, ...]
    quantised: tuple[str, ...]
    """Those graphs whose matrix products are done in 8 bits on a CPU."""
    tables: tuple[str, ...] = ()
    """Beginnings of the names of tensors that are used outside the graphs."""

    def graph(self, name: str) -> bytes:
        return files("tubelab.resources").joinpath("graphs", f"{name}.onnx").read_bytes()

    @cached_property
    def _recipe(self) -> str:
        return hashlib.sha256(b"".join([repr(self).encode(), *map(self.graph, self.graphs)])).hexdigest()[:12]

    def folder(self, *, gpu: bool) -> Path:
        """Where it lies once prepared. Another version of the graphs gets another folder."""
        return cache_folder("models") / f"{self.repository.rpartition('/')[2]}-{self._recipe}-{'gpu' if gpu else 'cpu'}"

    def is_prepared(self) -> bool:
        return any(self.folder(gpu=gpu).is_dir() for gpu in (False, True))


SAM2 = Model(
    "SAM 2.1 tiny",
    "facebook/sam2.1-hiera-tiny",
    "de431c4043854a71d8101e17995dfe596bf101a5",
    "48c14467e5cf9e51870511feb72c89688e82dd74523142c0538b663e193ac2a7",
    156,
    ("encode", "attend", "decode", "memorise", "embed_mask"),
    ("encode", "attend", "memorise"),
    (
        *("vision_encoder.backbone.pos_embed", "no_memory_embedding", "memory_temporal", "temporal_positional"),
        *("shared_image_embedding", "prompt_encoder.no", "prompt_encoder.point_embed", "mask_downsample"),
    ),
)
DETR = Model(
    "DETR",
    "facebook/detr-resnet-50",
    "1d5f47bd3bdd2c4bbfa585418ffe6da5028b4c0b",
    "830f5e2eeaada8c8c8281779dcc8ab12833972eb8514ed0a35be6c1d4420ad81",
    167,
    ("detect",),
    (),
)
DINO = Model(
    "DINOv2 small",
    "facebook/dinov2-small",
    "ed25f3a31f01632728cabb09d1542f84ab7b0056",
    "ae1e99fcefd534ed978cdeb8326f08030c96e28b7a81ffcbc98a857c84d14be1",
    88,
    ("describe",),
    ("describe",),
    ("embeddings.position_embeddings",),
)
MODELS = (SAM2, DETR, DINO)
