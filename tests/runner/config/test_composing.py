import hydra
from hydra._internal.config_loader_impl import ConfigLoaderImpl
from hydra._internal.utils import create_config_search_path
from hydra.types import RunMode
from omegaconf import OmegaConf

from farhop.runner.config.composing import RememberingLoader

JOBS = [
    "dataset=cora model=gcn model.hidden=7 +model.extra=1 ~model.dropout",
    "dataset=cora model=gcn",
    "dataset=cora model=gamlp trick=[rlu,scr] trick.rlu.stages=5",
    "dataset=texas model=gamlp trick=rlu split=random",
    "experiment=cora/best seed=3",
    "experiment=citeseer/gcn_classic ~tuned",
    "dataset=cora model=gamlp trick=[rlu,scr]",
]


def test_no_job_inherits_anything_from_an_earlier_one():
    with hydra.initialize_config_module("farhop.conf", version_base="1.3"):
        plain = ConfigLoaderImpl(create_config_search_path("pkg://farhop.conf"))
        loaders = plain, RememberingLoader(plain.get_search_path())
        for job in JOBS:
            expected, found = (loader.load_configuration("config", job.split(), RunMode.RUN) for loader in loaders)
            assert OmegaConf.to_yaml(found) == OmegaConf.to_yaml(expected)
