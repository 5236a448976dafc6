"""The one kind of thing that can be shown, scored and exported."""

import math
from abc import ABC, abstractmethod
from collections.abc import Collection, Mapping, Sequence
from typing import Any, Literal, NamedTuple

import msgspec
from numpy.typing import ArrayLike

from ..arrays import Shape
from ..frames import FrameList, Frames, numbered_name, pair, positions_in_order
from .boxes import Box
from .instances import Instance, Instances
from .regions import Camera, Region
from .runs import IGNORE, NO_ANSWER, LabelMap, Mask
from .stretch import Stretch
from .tracking_rules import TrackingRules
from .tubes import Tube

Content = Literal["regions", "boundaries", "boxes"]
"""What a segmentation holds. Boundaries and boxes can be derived from regions, but nothing from them."""


class Description(msgspec.Struct, frozen=True):
    """What is known of a segmentation besides its pixels."""

    regions: dict[int, Region] = {}
    camera: Camera | None = None
    unreviewed: dict[int, list[int]] = {}
    """Per frame, the regions whose mask was propagated and that nobody has accepted."""
    derived: bool = False
    """A consensus or a second copy: not an annotator's own opinion."""
    made_by: dict[str, Any] | None = None
    """For a built-in method's result: its name, parameters and seconds per stage."""
    first_masks_count: bool = False
    """SA-V's rule for J and F: an object that enters late is scored on its first frame too."""


class Boundaries(NamedTuple):
    pixels: Mask
    thinned: bool


class Segmentation(ABC):
    """Regions on some or all frames of a video, at one or more levels: an annotator's work, a truth or a result.

    A frame can be had as a label map (`labels`), as a mask per region (`masks`), or with all that is known of each
    region (`instances`). A subclass gives the form that its source has, and the others are derived. It can be pickled.
    """

    @property
    @abstractmethod
    def frames(self) -> Frames: ...

    @abstractmethod
    def labels(self, frame: int, level: int = 0) -> LabelMap:
        """`level` counts from 0."""

    @abstractmethod
    def origin(self, frame: int | None = None) -> str:
        """Where it comes from, for messages."""

    @property
    def levels(self) -> Sequence[float]:
        """What each level is called: 1, 2, 3 ... or a threshold."""
        return (1,)

    @property
    def content(self) -> Content:
        return "regions"

    @property
    def has_regions(self) -> bool:
        """Whether it has label maps."""
        return self.content == "regions"

    @property
    def can_overlap(self) -> bool:
        """Whether `masks` can say more than `labels`."""
        return type(self).masks is not Segmentation.masks

    @property
    def timeline(self) -> Frames:
        """All of the video's frames, as far as they are known here."""
        return self.frames

    @property
    def has_names(self) -> bool:
        """False where a file counts its frames, or only lists them in order."""
        return self.counts_from is None

    @property
    def counts_from(self) -> int | None:
        """For a format that counts a video's pictures and does not name them: the number that it gives the first."""
        return None

    @property
    def positions(self) -> Mapping[int, int] | None:
        """Each frame's place among the video's pictures, from 0, where that is known."""
        if self.counts_from is None:
            return positions_in_order(self.timeline) if self.is_annotation else None
        first = min([self.counts_from, *self.timeline])
        return {frame: frame - first for frame in self.timeline}

    @property
    def listed_frames(self) -> Collection[int]:
        """Those that its file mentions. With `omits_empty_frames` there may be empty `frames` between them."""
        return self.frames

    def frame_list(self) -> FrameList:
        """For pairing its frames with others."""
        return FrameList(
            self.frames, self.has_names, self.positions, self.counts_from, self.listed_frames, self.omits_empty_frames
        )

    @property
    def is_annotation(self) -> bool:
        """An annotator may skip frames that others labelled; an algorithm may not."""
        return False

    @property
    def omits_empty_frames(self) -> bool:
        """Whether its file has no way to list a frame without objects, so that a frame which it lacks is empty."""
        return False

    @property
    def is_open_ended(self) -> bool:
        """Whether it omits empty frames and does not know the video's length, so that more of them may follow."""
        return False

    @property
    def description(self) -> Description:
        return Description()

    @property
    def tracking_rules(self) -> TrackingRules | None:
        """For the truth of a tracking benchmark: which of its rows that benchmark scores."""
        return None

    @property
    def remarks(self) -> Sequence[str]:
        """Whole sentences on what its reader left out or had to decide. Whoever uses it passes them on to the user."""
        return ()

    def boundaries(self, frame: int, level: int = 0) -> Boundaries | None:
        """Boundaries that the file gives, and that count in place of those of the labels."""
        return None

    def weights(self, frame: int) -> LabelMap | None:
        """How much each pixel counts in the FBMS measures, from 0 to 255."""
        return None

    def masks(self, frame: int, level: int = 0) -> dict[int, Mask]:
        """A mask per region, lowest first. They may overlap."""
        masks = self.labels(frame, level).masks()
        masks.pop(NO_ANSWER, None)
        return masks

    def instances(self, frame: int, level: int = 0) -> Instances:
        """The frame's regions, lowest first. Pixels to ignore are a crowd with the id `IGNORE`."""
        regions = self.description.regions
        return Instances.of(
            Instance(n, mask, None, region.category, region.class_number, region.score)
            if (region := regions.get(n))
            else Instance(n, mask, crowd=n == IGNORE)
            for n, mask in self.masks(frame, level).items()
        )

    def stretch(self, frames: Sequence[int]) -> Stretch | None:
        """What `instances` gives for each of these frames, all at once. None if they must be read one by one.

        It is for a source that holds all its rows in memory. A number that is none of its frames has no rows.
        """
        return None

    @property
    def has_boxes(self) -> bool:
        """Whether any region has boxes of its own, besides those around its masks."""
        return self.content == "boxes"

    @property
    def boxes_without_masks(self) -> Collection[int]:
        """The regions that have only boxes while others have masks, where that is known without reading the frames."""
        return ()

    def as_boxes(self) -> "Segmentation":
        """For scoring boxes: it then also lists the frames that have complete boxes and no masks."""
        return self

    def tubes(self) -> list[Tube]:
        """The same boxes region by region, for drawing and editing. Crowds have no tube."""
        tubes: dict[int, Tube] = {}
        for frame in self.frames if self.has_boxes else ():
            found = self.instances(frame).objects()
            for row, (region, box) in enumerate(zip(found.ids.tolist(), found.boxes.tolist(), strict=True)):
                if not math.isnan(box[0]):
                    if region not in tubes:
                        score = None if math.isnan(found.scores[row]) else float(found.scores[row])
                        tubes[region] = Tube(region, {}, found.categories[row], score)
                    tubes[region].boxes[frame] = Box._make(box)
        return list(tubes.values())

    def shape(self, frame: int) -> Shape:
        given = None if self.has_regions else self.boundaries(frame)
        return given.pixels.shape if given else self.labels(frame).shape

    def fitted(self, shape: Shape) -> "Segmentation":
        """Formats that do not store the picture's size learn it here."""
        return self

    def relabel_result(self, result: "Segmentation") -> "Segmentation":
        """A truth whose files spell its ids differently does the same for a result that has those spellings."""
        return result

    def renumber_result(self, result: "Segmentation") -> "Segmentation":
        """A truth whose pictures were renumbered moves a result that was made for the earlier ones."""
        return result

    def region(self, region_id: int) -> Region:
        return self.description.regions.get(region_id) or Region.plain(region_id)

    def stamp(self) -> object | None:
        """Changes whenever the content does; None where that cannot be told without reading it all."""
        return None


def numbers_in(
    reference: Frames, segmentation: Segmentation, offset: int | None = None, *, pictures: bool = False
) -> dict[int, int]:
    """`frames.pair` for a segmentation. With `pictures`, `reference` is all of the video's frames."""
    frames = FrameList.of_pictures(reference) if pictures else FrameList(reference)
    return pair(frames, segmentation.frame_list(), segmentation.origin(), offset)


def independent(truths: Mapping[str, Segmentation]) -> dict[str, Segmentation]:
    """Without those that would count somebody's opinion twice, unless there are no others."""
    return {name: truth for name, truth in truths.items() if not truth.description.derived} or dict(truths)


class ListedSegmentation(Segmentation):
    """One that is told its frames, its description and its levels."""

    def __init__(
        self,
        frames: Frames,
        description: Description | None = None,
        *,
        levels: int = 1,
        has_names: bool = True,
        counts_from: int | None = None,
        listed_frames: Collection[int] | None = None,
    ) -> None:
        """A file that names its frames needs no option, and one that lists them in order sets `has_names` to False.

        One that counts the video's pictures keeps its numbers and gives `counts_from`. One that cannot list an empty
        frame gives the `listed_frames` that it does mention.
        """
        self._frames, self._description = frames, description or Description()
        self._has_names, self._counts_from = has_names and counts_from is None, counts_from
        self._listed_frames = listed_frames
        self._levels: Sequence[float] = range(1, levels + 1)
        self._remarks: list[str] = []

    @property
    def remarks(self) -> Sequence[str]:
        return self._remarks

    def remark(self, *sentences: str) -> None:
        """For the reader that makes it."""
        self._remarks += [sentence for sentence in dict.fromkeys(sentences) if sentence not in self._remarks]

    @property
    def frames(self) -> Frames:
        return self._frames

    @property
    def description(self) -> Description:
        return self._description

    @property
    def levels(self) -> Sequence[float]:
        return self._levels

    @property
    def has_names(self) -> bool:
        return self._has_names

    @property
    def counts_from(self) -> int | None:
        return self._counts_from

    @property
    def omits_empty_frames(self) -> bool:
        return self._listed_frames is not None

    @property
    def listed_frames(self) -> Collection[int]:
        return self._frames if self._listed_frames is None else self._listed_frames


class InstanceSegmentation(ListedSegmentation):
    """For a source that lists objects. A subclass gives `instances` and `shape`."""

    @abstractmethod
    def instances(self, frame: int, level: int = 0) -> Instances: ...

    @abstractmethod
    def shape(self, frame: int) -> Shape: ...

    def masks(self, frame: int, level: int = 0) -> dict[int, Mask]:
        return self.instances(frame, level).stacked_masks()

    def labels(self, frame: int, level: int = 0) -> LabelMap:
        return LabelMap.from_masks(self.shape(frame), self.masks(frame, level))


class InMemory(ListedSegmentation):
    """Label maps that are held in memory, by frame and then by level."""

    def __init__(
        self,
        maps: Mapping[int, Sequence[LabelMap]],
        name: str = "arrays",
        description: Description | None = None,
        names: Frames | None = None,
    ) -> None:
        self._maps, self._name = dict(sorted(maps.items())), name
        super().__init__(
            names or {frame: numbered_name(frame) for frame in self._maps},
            description,
            levels=max(map(len, maps.values()), default=1),
            has_names=names is not None or list(self._maps) != list(range(len(maps))),
        )

    @classmethod
    def from_arrays(cls, arrays: Mapping[int, ArrayLike], name: str = "arrays") -> "InMemory":
        return cls({frame: [LabelMap.from_array(array)] for frame, array in arrays.items()}, name)

    def labels(self, frame: int, level: int = 0) -> LabelMap:
        return self._maps[frame][level]

    def origin(self, frame: int | None = None) -> str:
        return self._name
