import io
import struct

import pytest
from PIL import ExifTags, Image, ImageFile

from retrieval.pictures.embedded_metadata import embedded_metadata

XMP = """<?xpacket begin="\ufeff" id="W5M0MpCehiHzreSzNTczkc9d"?>
<x:xmpmeta xmlns:x="adobe:ns:meta/">
<rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#">
<rdf:Description xmlns:d="http://purl.org/dc/elements/1.1/"
    xmlns:p="http://ns.adobe.com/photoshop/1.0/" p:Credit="Agency"
    p:DateCreated="2021-03-04T05:06:07+01:00">
  <d:description><rdf:Alt><rdf:li xml:lang="x-default">Fjørd</rdf:li></rdf:Alt></d:description>
  <d:subject><rdf:Bag><rdf:li>sea</rdf:li> <rdf:li>boat</rdf:li></rdf:Bag></d:subject>
</rdf:Description></rdf:RDF></x:xmpmeta><?xpacket end="w"?>""".encode()


def saved(format="JPEG", **options):
    file = io.BytesIO()
    Image.new("RGB", (16, 16)).save(file, format, **options)
    return file.getvalue()


def exif(taken="2019:07:01 12:30:00"):
    tags = Image.Exif()
    tags[ExifTags.Base.Make] = "NIKON CORPORATION\0\0"
    tags[ExifTags.Base.Model] = "NIKON D750"
    tags[ExifTags.Base.ImageDescription] = "Café\0  ".encode()
    tags[ExifTags.IFD.Exif] = {ExifTags.Base.DateTimeOriginal: taken}
    tags[ExifTags.IFD.GPSInfo] = {ExifTags.GPS.GPSLatitude: (48.0, 51.0, 30.0)}
    return tags.tobytes()


def with_iptc(jpeg, *records):
    block = b"".join(struct.pack(">BBBH", 0x1C, *key, len(text)) + text for key, text in records)
    segment = b"Photoshop 3.0\08BIM\4\4\0\0" + struct.pack(">I", len(block)) + block
    return jpeg[:2] + b"\xff\xed" + struct.pack(">H", len(segment) + 2) + segment + jpeg[2:]


@pytest.mark.parametrize("format", ["JPEG", "PNG", "WEBP", "AVIF"])
def test_exif_is_read_without_the_position(format):
    assert embedded_metadata(saved(format, exif=exif())) == {
        "taken": "2019-07-01T12:30:00",
        "camera": "NIKON D750",
        "caption": "Café",
    }


@pytest.mark.parametrize(
    ("declaration", "encoding"), [([((1, 90), b"\x1b%G")], "utf-8"), ([], "cp1252")]
)
def test_iptc_is_read_in_its_declared_encoding(declaration, encoding):
    data = with_iptc(
        saved(),
        *declaration,
        *(((2, 25), b"sea"), ((2, 25), "été".encode(encoding))),
        *(((2, 55), b"20200229"), ((2, 110), b"Agency"), ((2, 120), b"A pier")),
    )
    assert embedded_metadata(data) == {
        "taken": "2020-02-29",
        "caption": "A pier",
        "credit": "Agency",
        "keywords": ["sea", "été"],
    }


def test_a_tiff_keeps_exif_among_its_own_tags():
    assert embedded_metadata(saved("TIFF", exif=exif()))["taken"] == "2019-07-01T12:30:00"


def test_xmp_wins_and_keywords_are_merged():
    data = with_iptc(saved(exif=exif(), xmp=XMP), ((2, 25), b"sea"), ((2, 25), b"pier"))
    assert embedded_metadata(data) == {
        "taken": "2021-03-04T05:06:07",
        "camera": "NIKON D750",
        "caption": "Fjørd",
        "credit": "Agency",
        "keywords": ["sea", "boat", "pier"],
    }


def test_damage_costs_only_the_damaged_part():
    data = saved(exif=exif("0000:00:00 00:00:00"), xmp=XMP[:300])
    assert embedded_metadata(data) == {"camera": "NIKON D750", "caption": "Café"}
    assert embedded_metadata(b"\xff\xd8\xff nonsense") == {}


@pytest.mark.parametrize("format", ["JPEG", "PNG", "TIFF"])
def test_no_pixels_are_decoded(format, monkeypatch):
    data, loads = saved(format), []
    monkeypatch.setattr(ImageFile.ImageFile, "load", loads.append)
    assert embedded_metadata(data) == {}
    assert not loads
