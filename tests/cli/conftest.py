import pytest
from click.testing import CliRunner

from navarena_gym.cli.main import main


@pytest.fixture
def navarena():
    def run(*arguments, status=0):
        result = CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False, env={"COLUMNS": "200"})
        assert result.exit_code == status, result.output
        return result.output

    return run
