import hashlib
import ssl
import threading
import zipfile
from datetime import datetime
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from ipaddress import ip_address

import pytest
from cryptography import x509
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.hashes import SHA256
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat

from firstlight.tasks.core.errors import InputError, TransientError
from firstlight.tasks.ingest.readers import movielens


@pytest.fixture
def site(tmp_path, monkeypatch):
    """A folder served on loopback in place of GroupLens, holding an invented ml-1m.zip."""
    folder = tmp_path / "site"
    folder.mkdir()
    with zipfile.ZipFile(folder / "ml-1m.zip", "w") as archive:
        archive.writestr("ml-1m/ratings.dat", "1::1::5::978300760\n")
        films = "1::Café: Two (1995)::Drama|War\n2::Other (2000)::War\n"
        archive.writestr("ml-1m/movies.dat", films.encode("latin-1"))
    handler = partial(SimpleHTTPRequestHandler, directory=folder)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        monkeypatch.setattr(movielens, "DOWNLOADS", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        yield folder
        server.shutdown()


@pytest.mark.parametrize("form", ["MD5 (ml-1m.zip) = {}\n", "{}  ml-1m.zip\n", None])
def test_a_set_is_downloaded_once(site, tmp_path, form):
    if form:
        checksum = hashlib.md5((site / "ml-1m.zip").read_bytes()).hexdigest()
        (site / "ml-1m.zip.md5").write_text(form.format(checksum))
    folder = movielens.download("1m", tmp_path / "downloads")
    (site / "ml-1m.zip").unlink()

    assert movielens.download("1m", tmp_path / "downloads") == folder
    assert sorted(path.name for path in folder.iterdir()) == ["movies.dat", "ratings.dat"]


def test_a_wrong_checksum_keeps_nothing(site, tmp_path):
    (site / "ml-1m.zip.md5").write_text("0" * 32)
    with pytest.raises(TransientError, match="checksum"):
        movielens.download("1m", tmp_path / "downloads")
    assert not list((tmp_path / "downloads").iterdir())


def test_a_downloaded_set_needs_no_settings(site, ingest):
    result = ingest(movielens="1m")
    assert (result.values("title")["1"], result.values("year")["1"]) == ("Café: Two", 1995)
    assert result.new == {"2"}


def test_an_unknown_name_lists_the_known_ones(ingest):
    with pytest.raises(InputError, match="100k, 1m, latest-small"):
        ingest(movielens="10k")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "n_ratings", "n_new", "n_genres"),
    [
        ("ml-100k", 100_000, 0, 18),
        ("ml-1m", 1_000_209, 177, 18),
        ("ml-latest-small", 100_836, 18, 19),
    ],
)
def test_the_real_sets_are_read_whole(ingest, public_data, name, n_ratings, n_new, n_genres):
    result = ingest(movielens=public_data / name)

    assert (result.counts["interactions"], result.counts["new_items"]) == (n_ratings, n_new)
    assert result.kinds == {"genres": "list", "title": "text", "year": "number"}
    assert (
        len({genre for cell in result.values("genres").values() for genre in cell or []})
        == n_genres
    )


@pytest.mark.slow
def test_public_exports_need_only_column_names_and_an_encoding(ingest, public_data):
    small, tweets, music = (
        public_data / name for name in ("ml-latest-small", "movietweetings-100k", "lastfm-2k")
    )

    tagged = ingest(small / "ratings.csv", small / "movies.csv", attributes=[small / "tags.csv"])
    assert "pixar" in map(str.lower, tagged.values("tag")["1"])

    films = ingest(
        tweets / "ratings.dat",
        tweets / "movies.dat",
        interactions_header="user_id,item_id,rating,timestamp",
        items_header="item_id,title,genres",
    )
    assert (films.counts["interactions"], films.values("year")["0002844"]) == (100_000, 1913)

    tables = [music / "user_taggedartists.dat", music / "tags.dat"]
    plays = ingest(music / "user_artists.dat", attributes=tables, encoding="latin-1")
    assert plays.counts["interactions"] + plays.counts["interactions_without_item"] == 92_834
    assert "j-rock" in plays.values("tagID")["1"]


def test_a_lapsed_certificate_is_named(tmp_path, monkeypatch):
    key = ec.generate_private_key(ec.SECP256R1())
    name = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, "a test")])
    lapsed = x509.CertificateBuilder(
        name, name, key.public_key(), 1, datetime(2020, 1, 1), datetime(2021, 1, 1)
    ).add_extension(x509.SubjectAlternativeName([x509.IPAddress(ip_address("127.0.0.1"))]), False)
    lapsed = lapsed.sign(key, SHA256())
    pem = tmp_path / "site.pem"
    private = key.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption())
    pem.write_bytes(private + lapsed.public_bytes(Encoding.PEM))
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(pem)
    monkeypatch.setenv("SSL_CERT_FILE", str(pem))
    monkeypatch.setenv("no_proxy", "127.0.0.1")

    with ThreadingHTTPServer(("127.0.0.1", 0), SimpleHTTPRequestHandler) as server:
        server.socket = context.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.handle_request, daemon=True).start()
        monkeypatch.setattr(movielens, "DOWNLOADS", f"https://127.0.0.1:{server.server_port}")
        with pytest.raises(InputError, match=r"certificate has expired.*unpacked folder"):
            movielens.download("1m", tmp_path / "downloads")
