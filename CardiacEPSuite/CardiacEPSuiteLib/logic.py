"""The home module's logic: one patient, across the five modules."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, ClassVar

import numpy as np

from CardiacEPCore.anatomy import Anatomy, Cut, cavity_surface, find_anatomy, given_anatomy
from CardiacEPCore.colours import TISSUE
from CardiacEPCore.errors import InputError
from CardiacEPCore.geometry.surface import Surface
from CardiacEPCore.progress import Progress, silent, span, steps
from CardiacEPCore.scene.clipped import ClippedResult
from CardiacEPCore.scene.display import paint
from CardiacEPCore.scene.hearts import heart_from_node
from CardiacEPCore.scene.host import Node
from CardiacEPCore.scene.logic import BaseLogic
from CardiacEPCore.scene.reading import points_from_markups, require, surface_from_model
from CardiacEPCore.scene.result import Result, all_or_nothing
from CardiacEPCore.scene.views.workspace import Workspace
from CardiacEPCore.scene.writing import set_model
from CardiacEPCore.summary import Summary
from CardiacEPSuiteLib.registration.fitting import Anatomies, Registration, assess, register, register_landmarks
from CardiacEPSuiteLib.report import patient_row
from CardiacEPSuiteLib.scene import drawing, gaps_result, pairing, registration_result, sample
from CardiacEPSuiteLib.scene.atrium_result import ATRIUM, AtriumResult
from CardiacEPSuiteLib.scene.gaps_result import GAPS, GapsResult
from CardiacEPSuiteLib.scene.modules import LAT, logic_of
from CardiacEPSuiteLib.scene.patient import RESULTS, Patient
from CardiacEPSuiteLib.scene.phases import check_phase, set_phase
from CardiacEPSuiteLib.scene.quantities import JOINT_QUANTITIES
from CardiacEPSuiteLib.scene.registration_result import REGISTRATION, RegistrationResult
from CardiacEPSuiteLib.scene.results import JOINT, WITH_TABLE, JointResult, anatomy_of, left_behind, make_joint
from CardiacEPSuiteLib.scene.scales import joint_scales
from CardiacEPSuiteLib.scene.workspace import LINKED, workspace
from CardiacEPSuiteLib.settings import AFTER, BEFORE, Settings
from LATInterpolationLib import ImportedTags, MapResult

_GATHERING, _JOINING = "Gathering the figures", "Joining image and map"


class CardiacEPSuiteLogic(BaseLogic):
    """Joins the results of the five modules in one scene.

    ```
    logic = CardiacEPSuiteLogic()
    logic.setPhase(lgeVolume, "before")
    logic.setPhase(mappingPoints, "before")
    logic.analyse()[-1].summary(), logic.patientRow()
    ```
    """

    RESULTS: ClassVar = RESULTS

    @property
    def patient(self) -> Patient:
        return Patient(self.scene)

    def gaps(self) -> list[GapsResult]:
        return self.patient.gaps()

    def loadTags(self, path: str | Path) -> ImportedTags:
        """Load a table of ablation tags, which is in the frame of the latest map's file."""
        if not (maps := self.patient.maps()):
            raise InputError("Ablation tags lie on a map. First make that map in the LAT module.")
        return logic_of(LAT, self.scene).importTags(path, maps[-1].input("surface"))

    def setPhase(self, marked: Result | Node, phase: str | None) -> None:
        """Mark a result, or a scan, a map's points or an ECG, as "before" or "after" ablation."""
        set_phase(marked, phase)

    def useSurface(
        self,
        node: Node,
        label: str | None = None,
        cuts: Anatomy | Sequence[Cut] | None = None,
        progress: Progress = silent,
    ) -> AtriumResult:
        """Let a model, segmentation or label map of the left atrium, such as a CT's, stand for the image.

        `analyse` joins to it every map that has no LGE scan of its own phase. `label` names the atrium's segment
        where that is open. Its cuts are found unless they are given.
        """
        heart = heart_from_node(node, label, "--image-label")
        surface = heart.atrium if isinstance(heart.atrium, Surface) else cavity_surface(heart.atrium)
        if cuts is None:
            cuts = find_anatomy(heart.atrium, progress=progress, labels=heart.labels)
            cuts.verdict.require_left(node.GetName())
        with self.recording(ATRIUM, "Imaged atrium", {"shape": node}, key=label or "") as run:
            paint(set_model(run.node("surface", drawing.MODEL, "Imaged atrium"), surface), TISSUE)
            result = AtriumResult(run.result.record)
            result.write_anatomy(run, cuts if isinstance(cuts, Anatomy) else given_anatomy(cuts))
            run.data["notes"] = list(heart.notes)
        return result

    def register(
        self,
        mapModel: Node,
        atriumModel: Node,
        mapLandmarks: Node | None = None,
        atriumLandmarks: Node | None = None,
        settings: Settings | None = None,
        progress: Progress = silent,
    ) -> RegistrationResult:
        """Fit a mapping surface to the imaged atrium: by shape, frames and veins, or by landmarks paired in order."""
        settings = settings or Settings()
        moving, fixed = surface_from_model(mapModel), surface_from_model(atriumModel)
        anatomies: Anatomies = (None, None)
        if mapLandmarks is None and atriumLandmarks is None:
            anatomies = self._anatomies(mapModel, atriumModel, span(progress, 0, 0.5))
            method, fit = "automatic", register(moving, fixed, span(progress, 0.5, 1), settings.seed, anatomies)
        else:
            on_map = points_from_markups(require(mapLandmarks, "list of landmarks on the map"))[0]
            on_atrium = points_from_markups(require(atriumLandmarks, "list of landmarks on the image"))[0]
            method, fit = "landmarks", register_landmarks(moving, fixed, on_map, on_atrium, settings.seed)
        return self._recordRegistration(mapModel, atriumModel, method, fit, anatomies, settings)

    def _resultOf(self, model: Node | None) -> ClippedResult | None:
        """Return the map or image whose surface this is."""
        known = [*self.results(ATRIUM), *self.patient.studies()]
        return next((r for r in known if isinstance(r, ClippedResult) and model in r.outputs().values()), None)

    def _anatomies(self, mapModel: Node, atriumModel: Node, progress: Progress = silent) -> Anatomies:
        """Return the cuts that each surface has in the scene, or else those that are found on it."""
        found: list[Anatomy | None] = []
        for model, share in steps([mapModel, atriumModel], progress, "Naming the veins"):
            owner = self._resultOf(model)
            try:
                found.append(
                    anatomy_of(owner)
                    if owner and owner.cuts
                    else find_anatomy(surface_from_model(model), progress=share)
                )
            except InputError:
                found.append(None)  # Any two shapes can be registered.
        return found[0], found[1]

    def accept(self, result: RegistrationResult) -> None:
        """Vouch for a registration as it is, doubtful or not. Its distances stay in its summary."""
        data = result.data
        result.store(data | {"fit": data["fit"] | {"doubt": "", "accepted": True}})
        self._showHandles(result, False)

    def startAdjusting(self, result: RegistrationResult) -> None:
        """Show the registered map with handles that move and turn it. Wherever the user leaves it is accepted."""
        self.show(result)
        result.transform.SetCenterOfTransformation(result.data["map_signature"][-1])
        self._showHandles(result, True)

    def _showHandles(self, result: RegistrationResult, visible: bool) -> None:
        if (transform := result.outputs().get("transform")) and (visible or transform.GetDisplayNode()):
            transform.CreateDefaultDisplayNodes()
            transform.GetDisplayNode().SetEditorVisibility(visible)

    def refine(self, result: RegistrationResult) -> RegistrationResult:
        """Go on from the transform as the user has set it, to the nearest best fit."""
        mapModel, atriumModel = result.input("map"), result.input("atrium")
        moving, fixed = surface_from_model(mapModel), surface_from_model(atriumModel)
        start = result.matrix_between(moving, fixed)
        if start is None:
            raise InputError("The map or the image has moved since they were registered. Register them again.")
        if result.fit().doubtful:
            raise InputError("The fit is doubtful as it is. First move the map into place, or accept its pose.")
        anatomies = self._anatomies(mapModel, atriumModel)
        fit = assess(moving, fixed, start, refine=True, anatomies=anatomies)
        self._showHandles(result, False)
        return self._recordRegistration(
            mapModel, atriumModel, "refined from the user's pose", fit, anatomies, Settings()
        )

    def _recordRegistration(
        self,
        mapModel: Node,
        atriumModel: Node,
        method: str,
        fit: Registration,
        anatomies: Anatomies,
        settings: Settings,
    ) -> RegistrationResult:
        moving, fixed = surface_from_model(mapModel), surface_from_model(atriumModel)
        # The map may lie under its last registration, which then has to stay as it is.
        inputs, key = {"map": mapModel, "atrium": atriumModel}, mapModel.GetTransformNodeID() or ""
        with self.recording(REGISTRATION, "Registration", inputs, settings, key) as run:
            drawing.draw_registration(run, moving, fit.matrix)
            run.data |= registration_result.to_data(fit, moving, fixed, anatomies) | {"method": method}
        return RegistrationResult(run.result.record)

    def settings(self) -> Settings:
        """Return the settings of the last joint analyses, or else the defaults."""
        return next((result.settings for result in reversed(self.results(JOINT))), Settings())

    def analyse(self, settings: Settings | None = None, progress: Progress = silent) -> list[JointResult]:
        """Do every joint analysis that the scene allows. Without `settings`, keep those of the last time.

        Registrations and cuts that are already there are kept. A registration is made again only if it is doubtful,
        or if the cuts that guided it have been renamed.
        """
        settings, patient = settings or self.settings(), self.patient
        if why := patient.doubt():
            raise InputError(why)
        with all_or_nothing(self.scene):
            self._renewAtria(patient, span(progress, 0, 0.05))
            patient = self.patient
            for mapped, share in steps(patient.maps(), span(progress, 0.05, 0.4), "Registering"):
                self._prepare(mapped, patient, settings, share)
            sources = self.patient.sources()
            joints = [
                self._join(own, settings, share) for own, share in steps(sources, span(progress, 0.4, 0.6), _JOINING)
            ]
            lines = self.patient.ablation_lines(joints)
            for (source, tags), share in steps(lines, span(progress, 0.6, 1), "Finding gaps"):
                self._findGaps(source, tags, settings, share)
        for found in self.results(REGISTRATION):
            self._showHandles(found, False)
        return joints

    def _renewAtria(self, patient: Patient, progress: Progress) -> None:
        for atrium in patient.results(ATRIUM)[-1:]:
            if atrium.outdated():
                self.useSurface(atrium.input("shape"), atrium.label, progress=progress)

    def _prepare(self, mapped: MapResult, patient: Patient, settings: Settings, progress: Progress) -> None:
        """Register a map to its image, unless that has been done."""
        if image := patient.image_for(mapped):
            known = pairing.registration_for(mapped, image, self.results(REGISTRATION))
            if known is None or known.worth_repeating(anatomy_of(mapped), anatomy_of(image)):
                self.register(mapped.model, image.model, settings=settings, progress=progress)

    def _join(self, sources: pairing.Sources, settings: Settings, progress: Progress) -> JointResult:
        if sources.map:
            self._cutMap(sources.map, sources, settings, progress)
        joint = make_joint(sources.image, sources.map, sources.registration, settings)
        with self.recording(JOINT, "Joint analysis", sources.records(), settings) as run:
            result, run.data["sources"] = JointResult(run.result.record), list(sources.records())
            drawing.draw_joint(run, joint, joint_scales(joint, settings.lat_span_ms))
            drawing.draw_table(
                run, "regions", "Regions", result.region_table(joint) or {"region": []}, JOINT_QUANTITIES
            )
        return result

    def _cutMap(self, mapped: MapResult, sources: pairing.Sources, settings: Settings, progress: Progress) -> None:
        """Keep veins and valve out of the map's own voltage figures too: by its image's cuts, and by its own."""
        maps, outside = logic_of(LAT, self.scene), np.zeros_like(mapped.cut_out, bool)
        # A map that cannot be cut, or that was changed by hand, stays as it is, and its results say so.
        with suppress(InputError):
            if sources.image and (atrium := make_joint(sources.image, mapped, sources.registration, settings).mapped):
                outside = ~atrium.body
            maps.applyCutOut(mapped, outside, progress)
            if mapped.cuts and left_behind(mapped) is None:
                maps.applyCuts(mapped, progress=progress)
            elif not mapped.cuts and not sources.image and mapped.anatomy.verdict.chamber:
                maps.findCuts(mapped, progress)

    def _findGaps(self, source: JointResult, tags: ImportedTags | None, settings: Settings, progress: Progress) -> None:
        joint = source.joint()
        inputs = {"joint": source.record} | ({"tags": tags.record} if tags else {})
        earlier = (g.reusable(joint, settings) for g in self.results(GAPS) if g.inputs() == inputs)
        found = next(filter(None, earlier), None) or gaps_result.find_lesions(joint, tags, settings, progress)
        with self.recording(GAPS, f"Gaps from {'tags' if tags else 'scar'}", inputs, settings) as run:
            drawing.draw_gaps(run, found, joint, gaps_result.tag_positions(tags, settings) if tags else None)
            run.data |= gaps_result.to_data(found, joint, tags, settings)

    def workspace(self, result: Any) -> Workspace | None:
        image = self._resultOf(result.inputs().get("atrium")) if isinstance(result, RegistrationResult) else None
        return workspace(result, image.anatomy.verdict.axes if image else None)

    def latestWorkspace(self) -> Workspace | None:
        return self.workspace(first) if (first := self.patient.foremost()) else None

    def show(self, result: Result | None = None, array: str | None = None) -> None:
        """Bring the views to a result. With `array`, show a joint surface alone, coloured by that."""
        if array is not None and isinstance(result, JointResult):
            scales = joint_scales(result.joint(), result.settings.lat_span_ms)
            if array not in scales:
                raise InputError(f"{result.title} has no {array}. Choose one of {', '.join(scales)}.")
            drawing.colour(result.model, array, scales)
            result.record.RemoveAttribute(LINKED)
        super().show(result)

    def linkViews(self, result: JointResult) -> list[Node]:
        """Show fibrosis, voltage, LAT and velocity each in a 3D view, and return those views."""
        views = drawing.link_views(result.model, joint_scales(result.joint(), result.settings.lat_span_ms))
        result.record.SetAttribute(LINKED, str(max(len(views), 1)))
        self.show(result)
        return views

    def showRegionTable(self, result: JointResult, shown: bool) -> None:
        result.record.SetAttribute(WITH_TABLE, "1" if shown else None)
        self.show(result)

    def patientRow(self, phase: str = BEFORE) -> Summary:
        """Return the figures of `patient_row.DICTIONARY` from one phase alone; None for what it lacks."""
        check_phase(phase)
        return patient_row.make_row(self.patient, phase)

    def figures(self, progress: Progress = silent, patient: Patient | None = None) -> Summary:
        """Return the patient's row and then each kind of result's own figures. After ablation they begin `after_`.

        A `patient` that has served for the report already holds most of them.
        """
        figures: Summary = {}
        patient = patient or self.patient
        results = patient.all_results()
        groups: list[tuple[Any, str]] = [((None, BEFORE), ""), ((AFTER,), "after_")]
        for (phases, prefix), share in steps(groups, progress, _GATHERING):
            if not patient_row.unmarked(patient) and not patient.doubt():
                row = patient_row.make_row(patient, phases[-1], partly=True)
                figures |= {prefix + key: value for key, value in row.items() if value is not None}
            latest = {result.kind: result for result in results if patient.phase(result) in phases}
            for (kind, result), _ in steps(list(latest.items()), share, _GATHERING):
                # A result whose nodes were deleted has no figures, and its section of the report says so.
                with suppress(InputError):
                    figures |= {f"{prefix}{kind}.{key}": value for key, value in patient.summary(result).items()}
                if isinstance(result, GapsResult):
                    # A phase can have gaps from both. The row has each under its own name.
                    figures[f"{prefix}{kind}.source"] = "tags" if result.tags else "scar"
        return figures

    def saveRow(self, path: str | Path, patient: str, phase: str = BEFORE) -> Summary:
        """Put the row in a CSV table under a study code, with the data dictionary beside it, and return it."""
        row = self.patientRow(phase)
        patient_row.save_row(Path(path), patient, phase, row)
        return row

    def loadSample(self, progress: Progress = silent) -> dict[str, Any]:
        """Add the generated patient: scans before and after ablation, a map with tags, both atria, and an ECG."""
        with all_or_nothing(self.scene):
            return sample.load_patient(self.scene, progress)

    def runSample(self, progress: Progress = silent) -> JointResult:
        """Run all five modules and the joint analyses on the generated patient."""
        with all_or_nothing(self.scene):
            patient = self.loadSample(span(progress, 0, 0.1))
            sample.analyse_patient(self.scene, patient, span(progress, 0.1, 0.8))
            return self.analyse(progress=span(progress, 0.8, 1))[-1]
