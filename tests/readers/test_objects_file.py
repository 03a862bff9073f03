import json

import pytest

from retrieval import RetrievalError
from retrieval.readers.objects_file import read_scenes

BOX = {"image_id": 7, "category_id": 18, "bbox": [10, 20, 5, 40]}


def coco(*annotations, **parts):
    images = [{"id": 7, "file_name": "a.jpg", "width": 64, "height": 80}, {"id": 8}]
    categories = [{"id": 18, "name": "dog"}]
    return json.dumps(
        {"images": images, "categories": categories, "annotations": annotations} | parts
    )


@pytest.fixture
def read(tmp_path):
    def read(text):
        file = tmp_path / ("objects.json" if text.startswith(("{", "[")) else "objects.csv")
        file.write_text(text)
        return read_scenes(file)

    return read


@pytest.mark.parametrize(
    "text",
    [
        "image,label,x,y,orientation\na.jpg,dog,12.5,40,90\n",
        "\ufeffSurvey\r\n\r\nY;X;Class;File Name;Angle\r\n40;12,5;dog;a.jpg;90\r\n;;;;\r\n",
        "image,label,x,y,orientation,seen\na.jpg,dog,12.5,40,90,01/02/2024\n",
        coco(BOX | {"orientation": 90}, {"iscrowd": 1}),
        coco(BOX | {"orientation": 90, "iscrowd": None}),
        coco(BOX | {"image_id": "7", "category_id": 18.0, "orientation": "90"}),
    ],
)
def test_every_form_gives_the_same_object(read, text):
    scene = read(text)[0]
    assert (scene.name, scene.objects) == ("a.jpg", [("dog", 12.5, 40, 90)])


def test_a_typeset_minus_is_a_minus(read):
    assert read("label,x,y,angle\ndog,−1.5,2,3\n")[0].objects == [("dog", -1.5, 2, 3)]


def test_coco_keeps_sizes_and_images_without_objects(read):
    assert [(scene.name, scene.size) for scene in read(coco())] == [
        ("a.jpg", (64, 80)),
        ("8", None),
    ]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("image,label,x,y\n", "has no objects"),
        ("image,x,y\na,1,2\n", "no header row with a column 'label'"),
        ("image,label,x,y\na,b,1,2\n\na,b,1\n", "line 4: y is missing"),
        ("image,label,x,y\na,b,1,2\n,b,1,2\n", "line 3: image is missing"),
        ("image,label,x,y\na,,1,2\n", "line 2: the column 'label' is blank"),
        ("image,label,x,y\na,b,nan,2\n", "line 2: x is 'nan'"),
        ("image;label;x;y\na;b;1,5;2\na;b;?;2\n", "line 3: x is '\\?'"),
        ("image,label,x,y,orientation\na,b,1,2,north\n", "line 2: orientation is 'north'"),
        ("image,label,x,y\n" + "a,b,1,2\n" * 2001, "line 2002: image 'a' has over 2,000"),
        ('{"images": [', "not one JSON document.*line 1"),
        ('{"images": [], "images": [1]}', "'images' is given twice"),
        ("[]", "not COCO JSON"),
        (coco(BOX, BOX | {"category_id": 3}), r"annotations\[1\]: category_id 3 is not defined"),
        (coco(BOX | {"bbox": [1, 2]}), r"annotations\[0\].bbox\[2\]: field required"),
        (coco(BOX | {"bbox": [1, 2, -3, 4]}), r"bbox\[2\]: .*greater than or equal to 0"),
        (coco(BOX | {"bbox": [float("nan"), 2, 3, 4]}), "bbox is nan"),
        (coco(BOX | {"image_id": [7]}), r"annotations\[0\].image_id: "),
        (coco(images=[{"id": 1}, {"id": 1}]), r"images\[1\]: id 1 is used twice"),
        (coco(categories=[{"id": 1, "name": "a\0"}]), "must be valid text"),
    ],
    ids=lambda value: value[:30],
)
def test_a_bad_file_is_refused_with_the_place_and_the_cause(read, text, cause):
    with pytest.raises(RetrievalError, match=cause):
        read(text)
