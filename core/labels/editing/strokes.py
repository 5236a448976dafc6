"""What painting or erasing an area does to a frame. Every painting tool ends here."""

from dataclasses import dataclass

import msgspec
import numpy as np

from ..annotation import Annotation, Key, RegionMask
from ..regions import Region
from ..runs import BACKGROUND, IGNORE, LabelMap, Mask
from .edits import Draft, Edit, check_unlocked


@dataclass(frozen=True)
class Stroke:
    frame: int
    region: Region | None
    """None is the ignore brush. A region that the annotation lacks is made by the stroke."""
    erase: bool = False
    protect: bool = False
    """Leave every other region as it is."""
    hidden: frozenset[int] = frozenset()
    """Regions that the user cannot see, and so must not lose pixels."""

    @property
    def target(self) -> int:
        return self.region.id if self.region else IGNORE

    def _guarded(self, annotation: Annotation) -> set[int]:
        others = annotation.entries.get(self.frame, {}).keys() - {self.target}
        if self.protect:
            return others
        locked = {region.id for region in annotation.regions.values() if region.locked}
        return others & (locked | self.hidden) | ({self.target} & locked)

    def _check(self, annotation: Annotation) -> None:
        if self.protect or not self.erase:
            check_unlocked(annotation, self.target)

    def everywhere(self, annotation: Annotation) -> LabelMap:
        """The frame's labels if the stroke covered all of it: what a tool shows under the brush."""
        self._check(annotation)
        guarded = self._guarded(annotation)
        if self.erase:
            kept = {region: mask for region, mask in annotation.masks(self.frame).items() if region in guarded}
            return LabelMap.from_masks(annotation.shape, kept, BACKGROUND)
        labels = annotation.labels(self.frame)
        return labels.with_values(np.where(np.isin(labels.values, list(guarded)), labels.values, self.target))

    def edit(self, annotation: Annotation, area: Mask, label: str) -> Edit:
        self._check(annotation)
        return Edit(label, self._erasing(annotation, area) if self.erase else self._painting(annotation, area))

    def _painting(self, annotation: Annotation, area: Mask) -> Draft:
        guarded = self._guarded(annotation)
        if guarded:
            area = area - annotation.labels(self.frame).mask(guarded)
        if not area:
            return {}
        changes: Draft = {}
        height = (self.region.stack, self.target) if self.region else annotation.height(IGNORE)
        if self.region and self.target not in annotation.regions:
            changes[Key("region", 0, self.target)] = self.region
        for region, entry in annotation.entries.get(self.frame, {}).items():
            if region != self.target and region not in guarded and annotation.height(region) > height:
                mask = annotation.mask(self.frame, region)
                if (kept := mask - area) != mask:
                    gone = region == IGNORE and not kept
                    changes[Key("mask", self.frame, region)] = (
                        None if gone else msgspec.structs.replace(entry, packed=kept.pack())
                    )
        painted = annotation.mask(self.frame, self.target) | area
        changes[Key("mask", self.frame, self.target)] = RegionMask(painted.pack())
        return changes

    def _erasing(self, annotation: Annotation, area: Mask) -> Draft:
        guarded = self._guarded(annotation)
        if annotation.every_pixel and self.target not in guarded and annotation.mask(self.frame, self.target) & area:
            # The stroke moves this region's border, so the regions beyond it must keep their pixels.
            guarded = annotation.entries[self.frame].keys() - {self.target}
        entries: dict[int, RegionMask | None] = dict(annotation.entries.get(self.frame, {}))
        erased = False
        for region, mask in annotation.masks(self.frame).items():
            if region not in guarded and (kept := mask - area) != mask:
                entries[region] = RegionMask(kept.pack()) if kept or region != IGNORE else None
                erased = True
        if not erased:
            return {}
        # Rubbing out a stray mark must not leave a frame that claims to be all background.
        if not any(entry and entry.packed for entry in entries.values()):
            entries = dict.fromkeys(entries)
        return {Key("mask", self.frame, region): entry for region, entry in entries.items()}


def replace_mask(annotation: Annotation, stroke: Stroke, area: Mask, label: str) -> Edit:
    """As the stroke's edit, but a mask that was only propagated gives way to the new one."""
    old = annotation.entry(stroke.frame, stroke.target)
    key = Key("mask", stroke.frame, stroke.target)
    if old and old.state == "propagated":
        others = {Key("mask", stroke.frame, n): entry for n, entry in annotation.entries[stroke.frame].items()}
        annotation = annotation.only_regions()
        annotation.apply({**others, key: None})
    return stroke.edit(annotation, area, label)
