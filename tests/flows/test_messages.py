import pytest

from firstlight.flows.cli import exit_status

ADDRESSES = ["postgresql://ana:hush@db/shop", "host=db password=hush", "jdbc:x://db?password=hush"]


@pytest.fixture
def printed(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        with pytest.raises(SystemExit, match=r"1|2"):
            raise SystemExit(exit_status(arguments))
        return "".join(capsys.readouterr())

    return run


@pytest.mark.parametrize("address", ADDRESSES)
def test_no_refusal_quotes_a_password(printed, tmp_path, address):
    (tmp_path / "shop.toml").write_text(f"top = '{address}'\nout = '{address}'")
    for arguments in [
        [address],
        ["--top", address],
        [f"--out={address}"],
        ["--unknown", address],
        ["--config", address],
        ["--config", "shop.toml"],
    ]:
        message = printed("run", *arguments)
        assert "Error" in message
        assert "hush" not in message


def test_an_event_s_name_cannot_steer_the_terminal(printed, tmp_path):
    (tmp_path / "log.csv").write_text("user_id,item_id,event\nu,a,\x1b[2Jwiped\nv,a,\x9b2Jother\n")
    (tmp_path / "items.csv").write_text("item_id,brand\na,x\nb,x\n")

    message = printed("check", "--interactions", "log.csv", "--items", "items.csv")

    assert "wiped" in message
    assert not {"\x1b", "\x9b"} & set(message)
