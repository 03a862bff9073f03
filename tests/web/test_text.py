from tests.libraries import library
from tests.tiny_models import model_cache, write_tiny_model  # noqa: F401


def test_words_are_a_query(collection, serve, tmp_path):
    library(tmp_path / "photos", range(3))
    collection.ingest(tmp_path / "photos")
    api, fields = serve(collection), {"text": "a red bus", "top": 2}
    refusal = api.post("/api/search", data=fields)
    assert refusal.is_client_error and "retrieval embed --model siglip" in refusal.text

    collection.embed("siglip", folder=write_tiny_model(tmp_path / "model", "siglip"))
    answer = api.post("/api/search", data=fields).json()
    assert len(answer["results"]) == 2
    assert answer == collection.search_text("a red bus", top=2).to_dict()
    assert api.post("/api/search", data=fields | {"id": 1}).is_client_error
