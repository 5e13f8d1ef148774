"""Every format gives the same set, however it was saved."""

import json

import pytest
from import_samples import BOX, ROW, archive, coco, contents, folder, photo, voc

from gunspot.base.errors import GunspotError
from gunspot.dataset.importing import import_data
from gunspot.dataset.importing.manifest import read_origins, read_scenes

PHOTOS = {"a.jpg": 1, "é.jpg": 2, "c.jpg": 3}
BOXED = {"handgun/a.jpg": [BOX], "no_handgun/é.jpg": None, "no_handgun/c.jpg": None}
PLAIN = dict.fromkeys(BOXED)

YOLO = {"a.txt": f"1 {ROW}\n0 0.1 0.1 0.1 0.1", "é.txt": f"0 {ROW}", "c.txt": ""}
VOC = {"a.xml": voc("knife", "pistol"), "é.xml": voc("knife"), "c.xml": voc()}
COCO = coco({"a.jpg": ["pistol", "knife"], "é.jpg": ["knife"], "c.jpg": []})
TABLE = "path,label\na.jpg,pistol\né.jpg,knife\nc.jpg,other\n"


def under(prefix, files):
    return {f"{prefix}/{name}": value for name, value in files.items()}


@pytest.fixture
def run(tmp_path):
    def run(files, **options):
        result = import_data(folder(tmp_path / "source", files), tmp_path / "set", **options)
        return contents(tmp_path / "set"), [outcome.reason for outcome in result.having("skipped")]

    return run


LAYOUTS = {
    "labelImg": PHOTOS | YOLO | {"classes.txt": "knife\npistol\n"},
    "darknet": under("obj_train_data", PHOTOS | YOLO) | {"obj.names": "knife\r\npistol\r\n"},
    "ultralytics": under("images/train", PHOTOS)
    | under("labels/train", YOLO)
    | {"guns.yaml": "names:\n  1: pistol\n  0: knife\n"},
    "roboflow yolo": under("valid/images", PHOTOS)
    | under("valid/labels", YOLO)
    | {"data.yaml": "nc: 2\nnames: ['knife', 'pistol']", "README.roboflow.txt": "Exported"},
    "voc beside": PHOTOS | VOC,
    "voc devkit": under("VOC2012/JPEGImages", PHOTOS) | under("VOC2012/Annotations", VOC),
    "voc and unnamed yolo": PHOTOS | VOC | YOLO,
    "roboflow coco": under("train", PHOTOS | {"_annotations.coco.json": COCO}),
    "coco": under("train2017", PHOTOS) | {"annotations/instances_train2017.json": COCO},
    "roboflow csv": PHOTOS
    | {
        "_annotations.csv": "filename,width,height,class,xmin,ymin,xmax,ymax\n"
        "a.jpg,80,40,knife,1,1,5,5\na.jpg,80,40,pistol,21,11,60,20\n"
        "é.jpg,80,40,knife,1,1,5,5\nc.jpg,80,40,,,,,\n"
    },
    "class folders with boxes": {"pistol/a.jpg": 1, "pistol/a.txt": f"15 {ROW}"}
    | {"knife/é.jpg": 2, "knife/é.txt": f"0 {ROW}", "street/c.jpg": 3},
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_each_layout_keeps_classes_and_boxes(run, layout):
    assert run(LAYOUTS[layout]) == (BOXED, [])


@pytest.mark.parametrize("layout", LAYOUTS)
def test_each_layout_reads_the_same_from_a_wrapping_archive(tmp_path, layout):
    files = under("export/data", LAYOUTS[layout]) | {"__MACOSX/export/._a.jpg": b"junk"}
    result = import_data(archive(tmp_path / "export.zip", files), tmp_path / "set")
    assert (contents(tmp_path / "set"), result.having("skipped")) == (BOXED, [])


@pytest.mark.parametrize(
    "table",
    [
        TABLE,
        TABLE.encode("utf-8-sig"),
        TABLE.replace(",", "\t").encode("utf-16"),
        TABLE.replace("\n", "\r\n"),
        TABLE.replace("\n", "\r"),
        "sep=;\n" + TABLE.replace(",", ";"),
        "My labels,\n,\n\n" + TABLE.replace("\n", ",,\n") + ",,\n",
        TABLE.replace(",", " , ").upper(),
        TABLE.replace("é", "e\N{COMBINING ACUTE ACCENT}"),
        TABLE.replace(".jpg", ""),
        TABLE.removeprefix("path,label\n"),
        TABLE + "path,label\n# checked\na.jpg,Pistol\n",
        ',"Class","File Name",note\n0,pistol,a.jpg,"x,\ny"\n1,knife,./é.jpg,\n2,other,c.jpg\n',
        "image,target\nC:\\Users\\me\\a.jpg,1.0\n/home/me/é.jpg,0.0\nc.jpg,0\n",
        "path;label\na.jpg;1E+00\né.jpg;0,00\nc.jpg;0\n",
        "path;label\na.jpg;TRUE\né.jpg;FALSE\nc.jpg;FALSE\n",
        "filename, knife, pistol\na.jpg, 1, 1\né.jpg, 1, 0\nc.jpg, 0, 0\n",
        "file,with_gun\na.jpg,yes\né.jpg,no\nc.jpg,no\n",
    ],
)
def test_ordinary_tables_read_the_same(run, table):
    assert run(PHOTOS | {"labels.csv": table}) == (PLAIN, [])


@pytest.mark.parametrize(
    "files",
    [
        {"x.json": COCO.encode("utf-8-sig")},
        {"x.json": COCO.encode("utf-16")},
        {"x.json": json.dumps(json.loads(COCO), indent=2).replace("\n", "\r\n")},
        {"x.json": json.dumps(json.loads(COCO, parse_int=str))},
        {"x.json": json.dumps(json.loads(COCO, parse_int=float)), "notes.json": "{oops"},
        {name: text.encode("utf-16") for name, text in VOC.items()},
        {name: f'\n<?xml version="1.0"?>\n<!-- hi -->{text}' for name, text in VOC.items()},
        {
            name: text.replace("<annotation>", '<annotation xmlns="x">')
            for name, text in VOC.items()
        },
        {name: text.replace(">21<", ">\n 21.0\n<") for name, text in VOC.items()},
        YOLO | {"classes.txt": "knife \r\npistol\r\n\r\n".encode("utf-8-sig")},
        YOLO | {"data.yml": "---\nnames:\r\n- no # unarmed\r\n- Pistol\r\n".encode("utf-16")},
    ],
)
def test_ordinary_json_xml_and_yaml_read_the_same(run, files):
    assert run(PHOTOS | files) == (BOXED, [])


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ({"x.csv": TABLE.encode("cp1252")}, "x.csv, line 3: the text encoding is not UTF-8"),
        ({"x.csv": "path,label,class\na.jpg,1,0\n"}, "'label' and 'class' could each"),
        ({"x.csv": "Bild,Art\na.jpg,pistol\n"}, "--label-column"),
        ({"x.json": COCO[:-9]}, "x.json: not valid JSON"),
        ({"x.json": COCO.replace('"file_name"', '"file"')}, "lacks the COCO field 'file_name'"),
        ({"x.json": COCO.replace('"image_id": 0', '"image_id": 9')}, "image_id 9"),
        ({"x.json": COCO.replace('"id": 6', '"id": 5')}, "two categories have the id 5"),
        (YOLO | {"data.yaml": "names: [knife"}, "data.yaml: not valid YAML"),
        (YOLO | {"data.yaml": "names: knife pistol"}, "must be a list"),
        (YOLO | {"classes.txt": "\nknife\npistol"}, "classes.txt, line 1: a blank line"),
        (YOLO | {"classes.txt": "knife\npistol", "a.yaml": "names: [pistol]"}, "different classes"),
    ],
)
def test_a_bad_file_for_the_whole_source_stops_before_any_write(run, tmp_path, files, cause):
    with pytest.raises(GunspotError, match=cause):
        run(PHOTOS | files)
    assert not (tmp_path / "set").exists()


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        (VOC | {"a.xml": voc("pistol")[:-5]}, "not valid XML"),
        (VOC | {"a.xml": '<!DOCTYPE a [<!ENTITY b "c">]>' + voc("pistol")}, "DOCTYPE"),
        (VOC | {"a.xml": voc("pistol", box=(0.1, 0.1, 0.5, 0.5))}, "in pixels"),
        (VOC | {"a.xml": voc("pistol", box=(1, 1, "1,234", 5))}, "decimals or thousands"),
        (LAYOUTS["labelImg"] | {"a.txt": f"2 {ROW}"}, "class 2 is not in the list"),
        (LAYOUTS["labelImg"] | {"a.txt": "1 40 15 40 10"}, "not pixels"),
        (LAYOUTS["labelImg"] | VOC | {"a.xml": voc()}, "its labels disagree"),
        ({"x.json": COCO.replace('"category_id": 5', '"category_id": 0')}, "category_id 0"),
        ({"x.csv": TABLE.replace("pistol", "N/A")}, "line 2: the label is missing"),
        ({"x.csv": TABLE + "a.jpg,knife\n"}, "its labels disagree"),
        ({"x.csv": TABLE.replace("pistol", "knife,pistol")}, "more cells than the header"),
        ({"x.csv": TABLE.replace("a.jpg,pistol\n", "")}, "no label file or class folder"),
    ],
)
def test_a_photo_with_bad_labels_is_skipped_and_never_becomes_a_negative(run, files, cause):
    imported, (reason,) = run(PHOTOS | files, negative=["knife"])
    assert set(imported) == {"no_handgun/é.jpg", "no_handgun/c.jpg"}
    assert cause in reason


def test_a_listed_photo_that_is_missing_does_not_borrow_a_namesake(run):
    table = "path,label\nx/1.jpg,pistol\ny/2.jpg,other\n"
    imported, reasons = run({"y/1.jpg": 1, "y/2.jpg": 2, "labels.csv": table})
    assert set(imported) == {"no_handgun/2.jpg"}
    assert "cannot be found, such as 'x/1.jpg'" in reasons[0]


def test_a_name_that_fits_two_photos_is_not_guessed(run):
    imported, reasons = run({"x/1.jpg": 1, "y/1.jpg": 2, "x/2.jpg": 3, "l.csv": "1.jpg,1\n2.jpg,0"})
    assert set(imported) == {"no_handgun/2.jpg"}
    assert "could be" in reasons[0]


def test_splits_that_reuse_file_names_keep_their_own_labels(tmp_path, run):
    run(
        {"train2017/1.jpg": 1, "annotations/instances_train2017.json": coco({"1.jpg": ["pistol"]})}
        | {"val2017/1.jpg": 2, "annotations/instances_val2017.json": coco({"1.jpg": []})}
    )
    assert (tmp_path / "set/handgun/1.jpg").read_bytes() == photo(1)
    assert (tmp_path / "set/no_handgun/1.jpg").read_bytes() == photo(2)


def test_a_table_given_alone_takes_only_its_own_photos(tmp_path):
    folder(tmp_path, {"p/a.jpg": 1, "q/'b.jpg": 2, "q/=SUM(1).jpg": 3, "q/unlisted.jpg": 4})
    table = f"Bild;Art\n../p/a.jpg;pistol\n{tmp_path}/q/'b.jpg;other\n'=SUM(1).jpg;other\n"
    folder(tmp_path, {"q/l.csv": table})
    import_data(tmp_path / "q/l.csv", tmp_path / "set", label_column="art")
    expected = {"handgun/a.jpg", "no_handgun/'b.jpg", "no_handgun/=SUM(1).jpg"}
    assert set(contents(tmp_path / "set")) == expected


def test_a_table_inside_a_source_cannot_reach_outside_it(tmp_path, run):
    folder(tmp_path, {"private.jpg": 9})
    table = TABLE + f"../private.jpg,pistol\n{tmp_path}/private.jpg,pistol\n"
    imported, (reason,) = run(PHOTOS | {"labels.csv": table})
    assert imported == PLAIN
    assert "2 of the photos it lists cannot be found" in reason


def test_yolo_files_match_in_any_case_but_never_go_to_a_neighbour(run):
    files = {"images/a.jpg": 1, "images/A.png": 2, "images/B.JPG": 3, "classes.txt": "pistol"}
    imported, _ = run(files | {"labels/a.txt": f"0 {ROW}", "Labels/b.txt": f"0 {ROW}"})
    assert imported == {"handgun/a.jpg": [BOX], "handgun/B.JPG": [BOX], "no_handgun/A.png": None}


def test_a_row_of_totals_does_not_become_a_class(run):
    imported, (reason,) = run(PHOTOS | {"l.csv": "file,label\na.jpg,1\né.jpg,0\nc.jpg,0\nRows,3"})
    assert imported == PLAIN
    assert "such as 'Rows'" in reason


def test_missing_yolo_files_are_negatives_and_are_counted(tmp_path):
    files = dict(LAYOUTS["roboflow yolo"])
    del files["valid/labels/c.txt"]
    result = import_data(folder(tmp_path / "pistols", files), tmp_path / "set")
    assert contents(tmp_path / "set") == BOXED
    assert "1 of the photos have no YOLO label file" in result.warnings[0]


def test_roboflow_twins_share_a_scene_and_origins_are_recorded(tmp_path, run):
    first, twin, other = (
        f"{n}_jpg.rf.{d * 32}.jpg" for n, d in (("a", "0"), ("a", "1"), ("b", "2"))
    )
    run(
        under("train", {first: 1, other: 3, "_a.json": coco({first: ["pistol"], other: []})})
        | under("test", {twin: 2, "_a.json": coco({twin: ["pistol"]})})
    )
    origins = {origin.path: origin for origin in read_origins(tmp_path / "set")}
    scenes = read_scenes(tmp_path / "set")
    a, b, c = (origins[path] for path in (f"train/{first}", f"test/{twin}", f"train/{other}"))
    assert scenes[a.digest] == scenes[b.digest] != scenes[c.digest]
    assert (b.source, b.labelled_by, b.labels) == (str(tmp_path / "source"), "coco", ("pistol",))
    assert (b.name, b.split, b.credit) == (f"handgun/{twin}", "test", "CC BY 4.0")


@pytest.mark.parametrize(
    ("orientation", "canvas", "box", "expected", "warning"),
    [
        (6, (80, 40), (21, 11, 60, 20), [(0.5, 0.25, 0.75, 0.75)], None),
        (6, (40, 80), (21, 21, 30, 60), [(0.5, 0.25, 0.75, 0.75)], None),
        (None, (160, 80), (41, 21, 120, 40), [BOX], None),
        (None, (0, 0), (60, 20, 21, 11), [BOX], None),
        (3, (80, 40), (21, 11, 60, 20), [BOX], "turned by EXIF"),
        (None, (80, 80), (21, 21, 60, 40), [BOX], "stretched"),
        (None, (40, 80), (21, 21, 30, 60), None, "turned sideways"),
        (None, (80, 40), (90, 11, 99, 20), None, "outside the photo"),
    ],
)
def test_boxes_land_on_the_upright_photo(tmp_path, orientation, canvas, box, expected, warning):
    files = {
        "a.jpg": photo(1, orientation=orientation),
        "a.xml": voc("pistol", size=canvas, box=box),
    }
    (outcome,) = import_data(folder(tmp_path / "source", files), tmp_path / "set").outcomes
    assert contents(tmp_path / "set") == {"handgun/a.jpg": expected}
    assert warning in outcome.reason if warning else outcome.reason is None


def test_coco_gives_people_holding_things_of_every_kind(tmp_path):
    person = ("person", [0, 0, 30, 40])
    in_hand, far_off = [25, 10, 8, 8], [60, 10, 8, 8]
    photos = {f"phone{i}.jpg": [person, ("cell phone", in_hand)] for i in range(6)}
    photos |= {"drier.jpg": [person, ("hair drier", in_hand)], "alone.jpg": [person]}
    photos |= {
        "apart.jpg": [person, ("cell phone", far_off)],
        "car.jpg": [person, ("car", in_hand)],
    }
    labels = coco(photos, ("person", "cell phone", "hair drier", "car"))
    sources = [
        archive(tmp_path / "val2014.zip", {f"val2014/{n}": i for i, n in enumerate(photos)}),
        archive(tmp_path / "labels.zip", {"annotations/instances_val2014.json": labels}),
    ]
    with pytest.raises(GunspotError, match="--as no_handgun"):
        import_data(sources, tmp_path / "set")
    few = import_data(sources, tmp_path / "set", people_holding=2)
    assert (few.added, few.having("skipped")) == ({"no_handgun": 2}, [])
    assert "no_handgun/drier.jpg" in contents(tmp_path / "set")
    more = import_data(sources, tmp_path / "set", people_holding=9)
    assert (more.added, len(more.having("present"))) == ({"no_handgun": 5}, 2)
    assert "only 7 of 9" in more.warnings[0]
