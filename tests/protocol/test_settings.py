import pytest

from tgrepd_protocol.errors import InvalidInput
from tgrepd_protocol.settings import Settings, load_settings


@pytest.fixture
def config(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path))
    monkeypatch.delenv("TGREPD_AUTOSTART")
    (tmp_path / "tgrepd").mkdir()
    return tmp_path / "tgrepd/config.toml"


def test_the_defaults_are_safe(config):
    settings = load_settings()
    assert (settings.tcp, settings.no_auth, settings.log_patterns) == (None, False, False)
    assert (settings.watch_mode, settings.autostart, settings.max_filesize_bytes()) == ("auto", True, None)


def test_flags_beat_variables_which_beat_the_file(config, monkeypatch):
    config.write_text('idle-timeout = 1\nmax_cpu = 10\ntcp = 1\nexclude = ["a"]\nmax-filesize = 9')
    monkeypatch.setenv("TGREPD_MAX_CPU", "20")
    monkeypatch.setenv("TGREPD_TCP", "2")
    monkeypatch.setenv("TGREPD_EXCLUDE", "b:c")
    monkeypatch.setenv("TGREPD_AUTOSTART", "false")
    assert load_settings({"tcp": "3"}) == Settings(
        idle_timeout=1, max_cpu=20, tcp=3, exclude=("b", "c"), max_filesize="9", autostart=False
    )


@pytest.mark.parametrize(("text", "size"), [("0", 0), ("12", 12), ("2K", 2048), ("1G", 1 << 30)])
def test_sizes(config, text, size):
    assert load_settings({"max_filesize": text}).max_filesize_bytes() == size


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"idle-timeout = -1", "idle_timeout"),
        (b"idle-timeout = nan", "idle_timeout"),
        (b"max-cpu = 0", "max_cpu"),
        (b"tcp = 70000", "tcp"),
        (b'watch-mode = "psychic"', "psychic"),
        (b'max-filesize = "1T"', "max_filesize"),
        (b'index-path = "a\\u0000"', "index_path"),
        (b"colour = 1", "colour"),
        (b"= =", "line 1"),
        (b"\xff", "utf-8"),
    ],
)
def test_a_bad_file_is_named_with_its_fault(config, content, cause):
    config.write_bytes(content)
    with pytest.raises(InvalidInput, match=rf"config\.toml.*{cause}"):
        load_settings()


def test_a_file_as_windows_editors_save_it(config):
    config.write_bytes(b"\xef\xbb\xbfmax-cpu = 10\r\ntcp = 1\r\n")
    assert (load_settings().max_cpu, load_settings().tcp) == (10, 1)


def test_a_bad_variable_is_named(config, monkeypatch):
    monkeypatch.setenv("TGREPD_MAX_MEMORY", "lots")
    with pytest.raises(InvalidInput, match=r"TGREPD_.*max_memory"):
        load_settings()
