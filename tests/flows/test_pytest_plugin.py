import subprocess
import sys

from tests.flows.suites import GUEST, quick, write


def pytest_in(folder, *words):
    command = [sys.executable, "-m", "pytest", "-p", "no:cacheprovider", "-rA", *words]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True, timeout=150).stdout


def test_workers_share_flows_and_tests_each_on_its_own_phone(tmp_path, home):
    quick(home)
    write(tmp_path / "flows" / "parts", guest=GUEST)
    write(
        tmp_path / "flows",
        good="- runFlow: parts/guest.yaml\n- assertVisible: ${TITLE}",
        bad="- launchApp\n- assertTrue: ${TITLE == 'Cart'}",
    )
    (tmp_path / "test_shop.py").write_text(
        "def test_shop(device, worker_id):\n"
        "    assert device.do('launch', value='Shop').device == f'practice:{worker_id}'\n"
    )
    said = pytest_in(
        tmp_path, "-n2", "--opposable-device=practice", "--opposable-env=TITLE=Products"
    )
    assert "1 failed, 2 passed" in said, said
    assert "flows/bad.yaml:4: assertTrue" in said and "Welcome back" in said


def test_other_projects_pay_nothing(tmp_path):
    (tmp_path / "compose.yaml").write_text("services: {}\n")
    (tmp_path / "site.yml").write_text("name: a\n---\n- name: b\n")
    (tmp_path / "test_plain.py").write_text(
        "import sys\n"
        "def test_plain():\n"
        "    ours = {name for name in sys.modules if name.startswith('opposable')}\n"
        "    assert ours == {'opposable', 'opposable.pytest_plugin'}\n"
    )
    said = pytest_in(tmp_path)
    assert "collected 1 item" in said and "1 passed" in said, said
