"""The segmentation methods and their parameters. Importing this loads none of them."""

from collections.abc import Callable, Mapping
from dataclasses import KW_ONLY, dataclass
from functools import partial
from typing import TYPE_CHECKING, Annotated, Any, Literal

from msgspec import Meta, inspect, structs

from ..assist.trackers.protocol import Quality
from ..errors import InputError
from ..models.catalogue import DETR, DINO, SAM2, Model
from ..registry import Registry
from .parameters import Parameters, parse_parameters, plain_type

if TYPE_CHECKING:
    from .context import MethodContext, MethodResult

FACTORS = ("score", "category", "appearance", "volume", "side", "match", "centre")
_CUT_STAGES = ("superpixels", "location prior", "colour model", "unary term", "spatial term", "temporal term")
_TUBE_STAGES = ("detections", "tubes before merging", "flow", "GrabCut", "inside-outside map", *_CUT_STAGES)
_Score = Annotated[float, Meta(ge=0, le=1, description="Drop detections below this score")]
_Sensitivity = Annotated[float, Meta(gt=0, le=10, description="Sensitivity to motion boundaries")]
_SuperpixelSize = Annotated[int, Meta(ge=4, le=60, description="Superpixel size, in pixels at 480 rows")]
_Persistence = Annotated[float, Meta(ge=0, le=0.99, description="How far the location prior carries")]
_AppearanceWeight = Annotated[float, Meta(ge=0, le=10, description="The weight of colour against the location prior")]
_Smoothness = Annotated[float, Meta(ge=0, le=20, description="The weight of spatial edges")]
_Steadiness = Annotated[float, Meta(ge=0, le=20, description="The weight of temporal edges")]


class LinkParameters(Parameters, frozen=True):
    detect_every: Annotated[int, Meta(ge=1, le=20, description="Run the detector on every n-th frame")] = 4
    min_score: _Score = 0.3
    use_score: Annotated[bool, Meta(description="Similarity: the detection's score")] = True
    use_category: Annotated[bool, Meta(description="Similarity: same class, with all animals as one")] = True
    use_appearance: Annotated[bool, Meta(description="Similarity: colour histograms")] = True
    use_volume: Annotated[bool, Meta(description="Similarity: the boxes' areas")] = True
    use_side: Annotated[bool, Meta(description="Similarity: the boxes' sides")] = True
    use_match: Annotated[bool, Meta(description="Similarity: points matched by the flow")] = True
    use_centre: Annotated[bool, Meta(description="Similarity: the centre found by correlation")] = True
    min_appearance: Annotated[float, Meta(ge=0, le=1, description="Boxes less alike than this are never linked")] = 0.8
    min_detections: Annotated[int, Meta(ge=1, le=100, description="Drop tubes with fewer detections")] = 3


class TrackParameters(LinkParameters, frozen=True):
    """Each tube adds to the tracker's work, so the score that a detection needs is higher."""

    min_score: _Score = 0.7


class TubeParameters(LinkParameters, frozen=True):
    variant: Annotated[Literal["full", "tube-cut", "motion", "appearance"], Meta(description="Which cues to use")] = (
        "full"
    )
    motion_sensitivity: _Sensitivity = 1.4
    superpixel_size: _SuperpixelSize = 8
    persistence: _Persistence = 0.7
    appearance_weight: _AppearanceWeight = 0.5
    smoothness: _Smoothness = 0.5
    steadiness: _Steadiness = 0.3


class MotionParameters(Parameters, frozen=True):
    motion_sensitivity: _Sensitivity = 1.4
    superpixel_size: _SuperpixelSize = 8
    persistence: _Persistence = 0.8
    appearance_weight: _AppearanceWeight = 0.35
    smoothness: _Smoothness = 0.5
    steadiness: _Steadiness = 0.3


class TrajectoryParameters(Parameters, frozen=True):
    spacing: Annotated[int, Meta(ge=4, le=32, description="Between trajectories, in pixels at 480 rows")] = 8
    tolerance: Annotated[float, Meta(ge=0.5, le=50, description="Higher joins parts that move less alike")] = 3.0
    window: Annotated[int, Meta(ge=10, le=400, description="Frames whose trajectories are clustered together")] = 120
    superpixel_size: _SuperpixelSize = 8
    appearance_weight: _AppearanceWeight = 0.5
    smoothness: _Smoothness = 0.5
    steadiness: _Steadiness = 0.3


class ObjectParameters(Parameters, frozen=True):
    detect_every: Annotated[int, Meta(ge=1, le=100, description="Look for new objects on every n-th frame")] = 12
    min_score: _Score = 0.5
    keep_static: Annotated[bool, Meta(description="Also track the detected objects that do not move")] = False


class HierarchyParameters(Parameters, frozen=True):
    levels: Annotated[int, Meta(ge=2, le=100, description="Levels to write, from fine to coarse")] = 16
    probes: Annotated[int, Meta(ge=4, le=400, description="Points at which the network is asked for objects")] = 48


class EverythingParameters(Parameters, frozen=True):
    levels: Annotated[int, Meta(ge=2, le=100, description="Levels to write, from fine to coarse")] = 16
    regions: Annotated[int, Meta(ge=8, le=500, description="Regions on a frame, at the finest level")] = 100
    propose_every: Annotated[int, Meta(ge=2, le=60, description="Look for new regions on every n-th frame")] = 9
    probes: Annotated[int, Meta(ge=4, le=400, description="Points at which the network is asked for objects")] = 48
    quality: Annotated[Quality, Meta(description="How much time the carrying of regions may take")] = "fast"


class VolumeParameters(Parameters, frozen=True):
    levels: Annotated[int, Meta(ge=2, le=30, description="Levels to write, from fine to coarse")] = 14
    window: Annotated[int, Meta(ge=2, le=400, description="Frames segmented together")] = 120
    flow_weight: Annotated[float, Meta(ge=0, le=5, description="The weight of motion against colour")] = 2.0


@dataclass(frozen=True)
class Method:
    """A way to segment a video automatically. `METHODS` lists them, and `make_method` builds a plug-in's."""

    name: str
    summary: str
    function: Callable[["MethodContext", Any], "MethodResult"] | str
    """Takes the video and the parameters. Given as `package.module:name`, it is imported when it first runs."""
    parameters: type[Parameters]
    _: KW_ONLY
    models: tuple[Model, ...] = ()
    """The networks that must be downloaded first."""
    has_levels: bool = False
    stages: tuple[str, ...] = ()
    """Every name that its `MethodResult.stages` may have, so that their folder can be checked before it runs."""
    takes_detections: bool = False
    needs_truth: bool = False
    stops_at_cuts: bool = False
    """It keeps each id within one of `MethodContext.runs`."""
    megabytes: int | None = None
    """The most memory that one video takes. If it is unknown, videos run one at a time unless the user says so."""

    @property
    def default_format(self) -> str:
        return "vsb100" if self.has_levels else "masks"

    @property
    def switches(self) -> list[str]:
        """The parameters that are true or false."""
        kinds = {field.name: plain_type(inspect.type_info(field.type)) for field in structs.fields(self.parameters)}
        return [name for name, kind in kinds.items() if isinstance(kind, inspect.BoolType)]

    def parse(self, values: Mapping[str, Any]) -> Parameters:
        """From text or from proper values."""
        try:
            return parse_parameters(self.parameters, values)
        except InputError as error:
            raise InputError(f"{self.name}: {error}") from None


_tube_method = partial(Method, stages=_TUBE_STAGES, takes_detections=True, stops_at_cuts=True, megabytes=1200)
_trajectory_method = partial(
    Method,
    parameters=TrajectoryParameters,
    stages=("trajectories", "flow", "location prior"),
    stops_at_cuts=True,
    megabytes=900,
)
_volume_method = partial(Method, parameters=VolumeParameters, has_levels=True, stops_at_cuts=True, megabytes=700)
_hierarchy_method = partial(Method, parameters=HierarchyParameters, models=(SAM2,), has_levels=True, megabytes=1200)

_BUILT_IN = [
    _tube_method(
        "tubes",
        "Detected objects, linked into tubes and cut out by motion and colour.",
        f"{__package__}.tubes.pipeline:cut_tubes",
        TubeParameters,
        models=(DETR,),
    ),
    _tube_method(
        "tubes-sam2",
        "The same tubes, with masks from the SAM 2.1 tracker.",
        f"{__package__}.tubes.pipeline:track_tubes",
        TrackParameters,
        models=(DETR, SAM2),
    ),
    _tube_method(
        "moving-objects",
        "Whatever moves, of any class, found by motion and a detector and tracked by SAM 2.1.",
        f"{__package__}.objects.pipeline:segment",
        ObjectParameters,
        models=(DETR, SAM2),
        stages=("detections", "trajectories", "candidates"),
    ),
    Method(
        "motion",
        "Whatever moves against the background, found by motion boundaries and cut out by colour.",
        f"{__package__}.motion.foreground:segment",
        MotionParameters,
        stages=("flow", "inside-outside map", *_CUT_STAGES),
        stops_at_cuts=True,
        megabytes=700,
    ),
    _trajectory_method(
        "multicut",
        "Points followed through the video, grouped by their motion with a minimum cost multicut.",
        f"{__package__}.motion.multicut:segment",
    ),
    _trajectory_method(
        "trajectories",
        "Points followed through the video, grouped by their motion with spectral clustering.",
        f"{__package__}.motion.spectral:segment",
    ),
    _hierarchy_method(
        "everything",
        "Regions that cover every frame and keep their ids, from fine to coarse. Adopt a level to start annotating.",
        f"{__package__}.hierarchies.everything:segment",
        parameters=EverythingParameters,
        models=(SAM2, DINO),
        stops_at_cuts=True,
    ),
    _volume_method(
        "supervoxels",
        "A hierarchy of volumes, merged by colour, texture and motion.",
        f"{__package__}.hierarchies.supervoxels:segment",
    ),
    _volume_method(
        "spectral",
        "A hierarchy of volumes, by spectral clustering of superpixels.",
        f"{__package__}.hierarchies.spectral:segment",
    ),
    _volume_method("swa", "A hierarchy of volumes, by weighted aggregation.", f"{__package__}.hierarchies.swa:segment"),
    _hierarchy_method(
        "per-frame", "A hierarchy of each frame on its own.", f"{__package__}.hierarchies.per_frame:segment"
    ),
    _hierarchy_method(
        "baseline",
        "The centre frame's hierarchy, carried along the flow.",
        f"{__package__}.hierarchies.baseline:segment",
        stops_at_cuts=True,
    ),
    _hierarchy_method(
        "oracle",
        "Each frame's hierarchy, linked into volumes by the truth.",
        f"{__package__}.hierarchies.oracle:segment",
        needs_truth=True,
    ),
]

METHODS = Registry[Method]("method", Method, lambda: _BUILT_IN)
