import pytest
from fleet_estate import Estate
from servers.brokers import Mosquitto


@pytest.fixture
def broker(tmp_path):
    mosquitto = Mosquitto(tmp_path / "broker")
    with mosquitto.serving():
        yield mosquitto


@pytest.fixture
def estate(tmp_path, broker):
    with Estate(tmp_path, broker.url()) as whole:
        yield whole


@pytest.fixture
def unconnected(tmp_path):
    """For what needs no host to run."""
    return Estate(tmp_path, "mqtt://127.0.0.1:1")
