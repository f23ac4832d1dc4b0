BEGIN TRANSACTION;
CREATE TABLE alembic_version (
	version_num VARCHAR(32) NOT NULL, 
	CONSTRAINT alembic_version_pkc PRIMARY KEY (version_num)
);
INSERT INTO "alembic_version" VALUES('v3.2.0.a');
CREATE TABLE studies (
	study_id INTEGER NOT NULL, 
	study_name VARCHAR(512) NOT NULL, 
	PRIMARY KEY (study_id)
);
INSERT INTO "studies" VALUES(1,'synthetic_gcn_c144aba2f4c8');
CREATE TABLE study_directions (
	study_direction_id INTEGER NOT NULL, 
	direction VARCHAR(8) NOT NULL, 
	study_id INTEGER NOT NULL, 
	objective INTEGER NOT NULL, 
	PRIMARY KEY (study_direction_id), 
	UNIQUE (study_id, objective), 
	FOREIGN KEY(study_id) REFERENCES studies (study_id)
);
INSERT INTO "study_directions" VALUES(1,'MAXIMIZE',1,0);
CREATE TABLE study_system_attributes (
	study_system_attribute_id INTEGER NOT NULL, 
	study_id INTEGER, 
	"key" VARCHAR(512), 
	value_json TEXT, 
	PRIMARY KEY (study_system_attribute_id), 
	UNIQUE (study_id, "key"), 
	FOREIGN KEY(study_id) REFERENCES studies (study_id)
);
CREATE TABLE study_user_attributes (
	study_user_attribute_id INTEGER NOT NULL, 
	study_id INTEGER, 
	"key" VARCHAR(512), 
	value_json TEXT, 
	PRIMARY KEY (study_user_attribute_id), 
	UNIQUE (study_id, "key"), 
	FOREIGN KEY(study_id) REFERENCES studies (study_id)
);
INSERT INTO "study_user_attributes" VALUES(1,1,'farhop','{"format": 1, "key": "c144aba2f4c8"}');
CREATE TABLE trial_heartbeats (
	trial_heartbeat_id INTEGER NOT NULL, 
	trial_id INTEGER NOT NULL, 
	heartbeat DATETIME NOT NULL, 
	PRIMARY KEY (trial_heartbeat_id), 
	UNIQUE (trial_id), 
	FOREIGN KEY(trial_id) REFERENCES trials (trial_id)
);
CREATE TABLE trial_intermediate_values (
	trial_intermediate_value_id INTEGER NOT NULL, 
	trial_id INTEGER NOT NULL, 
	step INTEGER NOT NULL, 
	intermediate_value FLOAT, 
	intermediate_value_type VARCHAR(7) NOT NULL, 
	PRIMARY KEY (trial_intermediate_value_id), 
	UNIQUE (trial_id, step), 
	FOREIGN KEY(trial_id) REFERENCES trials (trial_id)
);
CREATE TABLE trial_params (
	param_id INTEGER NOT NULL, 
	trial_id INTEGER, 
	param_name VARCHAR(512), 
	param_value FLOAT, 
	distribution_json TEXT, 
	PRIMARY KEY (param_id), 
	UNIQUE (trial_id, param_name), 
	FOREIGN KEY(trial_id) REFERENCES trials (trial_id)
);
INSERT INTO "trial_params" VALUES(1,1,'train.lr',2.72443680827390899423e-01,'{"name": "FloatDistribution", "attributes": {"step": null, "low": 0.01, "high": 0.5, "log": false}}');
INSERT INTO "trial_params" VALUES(2,2,'train.lr',4.86879294756216329798e-01,'{"name": "FloatDistribution", "attributes": {"step": null, "low": 0.01, "high": 0.5, "log": false}}');
CREATE TABLE trial_system_attributes (
	trial_system_attribute_id INTEGER NOT NULL, 
	trial_id INTEGER, 
	"key" VARCHAR(512), 
	value_json TEXT, 
	PRIMARY KEY (trial_system_attribute_id), 
	UNIQUE (trial_id, "key"), 
	FOREIGN KEY(trial_id) REFERENCES trials (trial_id)
);
CREATE TABLE trial_user_attributes (
	trial_user_attribute_id INTEGER NOT NULL, 
	trial_id INTEGER, 
	"key" VARCHAR(512), 
	value_json TEXT, 
	PRIMARY KEY (trial_user_attribute_id), 
	UNIQUE (trial_id, "key"), 
	FOREIGN KEY(trial_id) REFERENCES trials (trial_id)
);
INSERT INTO "trial_user_attributes" VALUES(1,1,'drawn','["train.lr=0.272"]');
INSERT INTO "trial_user_attributes" VALUES(2,1,'job','{"format": 1, "number": 0, "overrides": ["dataset=synthetic", "dataset.nodes=40", "++dataset.features=3", "dataset.classes=2", "dataset.train=0.3", "dataset.valid=0.3", "dataset.noise=1", "model=gcn", "model.hidden=2", "trick=distill", "split=random", "train.epochs=2", "device=cpu", "threads=1", "wandb.mode=disabled", "output=''search''", "train.lr=0.272"], "error": null, "results": [{"format": 1, "status": "finished", "dataset": "synthetic", "model": "gcn", "tricks": ["distill"], "seed": 0, "configuration": "synthetic_gcn_distill_e5ebeb42d422", "metric": "accuracy", "parameters": 14, "generated": true, "split": {"train": 24, "valid": 8, "test": 8}, "protocol": {"split": "random", "number": 0, "inductive": false}, "multilabel": false, "data": "353941953473ea820dad", "problem": "1e520e290380a6cb33cd", "setup": "463f4aaacacbd24142bf", "pretrained": null, "device": "cpu", "processes": 1, "command": ["dataset=synthetic", "dataset.nodes=40", "++dataset.features=3", "dataset.classes=2", "dataset.train=0.3", "dataset.valid=0.3", "dataset.noise=1", "model=gcn", "model.hidden=2", "trick=distill", "split=random", "train.epochs=2", "device=cpu", "threads=1", "train.lr=0.272"], "settings": {"dataset.nodes": 40, "dataset.degree": 10, "dataset.features": 3, "dataset.classes": 2, "dataset.communities": null, "dataset.within": 0.8, "dataset.noise": 1, "dataset.train": 0.3, "dataset.valid": 0.3, "dataset.seed": 0, "split.seed": null, "split.inductive": "auto", "split.hide_valid": false, "split.label_fraction": 1.0, "split.kind": "random", "split.train": 0.6, "split.valid": 0.2, "split.test": null, "split.stratified": false, "metric": "auto", "model.hidden": 2, "model.layers": 2, "model.self_loops": true, "model.dropout": 0.5, "model.input_dropout": 0.5, "model.input_layer": false, "model.output_layer": false, "model.residual": false, "model.norm": "none", "model.activation": "relu", "trick.distill.teacher": "previous", "trick.distill.teacher_overrides": [], "trick.distill.weight": 0.9, "trick.distill.temperature": 1.0, "trick.distill.keep": "best", "train.epochs": 2, "train.stage_epochs": [], "train.lr": 0.272, "train.weight_decay": 0.0005, "train.batch_size": null, "train.fanouts": null, "train.select": "score", "train.patience": null, "train.patience_on": "selected", "train.validate_every": 1, "train.pool": "held_out", "train.precision": "float32", "train.compile": false, "features.scaling": "none", "features.dtype": "float32", "pretrained": null, "finetune.freeze": false, "finetune.other_features": false}, "started": "2026-12-29T01:59:32+00:00", "hardware": {"platform": "Linux-7.3.0-fc-v793-x86_64-with-glibc2.36", "cpu": "AMD EPYC", "threads": 1, "gpu": null}, "versions": {"python": "3.11.7", "farhop": "0.1.0", "torch": "2.13.0+cpu", "dgl": "1.1.3", "numpy": "2.4.6", "numba": "0.68.1", "ogb": "1.3.6", "hydra-core": "1.3.8"}, "valid": 0.5, "test": 0.5, "stages": [{"epochs": 2, "best_epoch": 1, "pseudo_labels": 0, "valid": 0.5, "test": 0.5}, {"epochs": 2, "best_epoch": 1, "pseudo_labels": 0, "valid": 0.5, "test": 0.5}], "kept_stage": 1, "not_applied": [], "choice": null, "seconds": 0.027, "peak_memory_bytes": 401469440, "peak_gpu_memory_bytes": null}], "output": "/tmp/farhop/specimens/search"}');
INSERT INTO "trial_user_attributes" VALUES(3,2,'drawn','["train.lr=0.487"]');
INSERT INTO "trial_user_attributes" VALUES(4,2,'job','{"format": 1, "number": 1, "overrides": ["dataset=synthetic", "dataset.nodes=40", "++dataset.features=3", "dataset.classes=2", "dataset.train=0.3", "dataset.valid=0.3", "dataset.noise=1", "model=gcn", "model.hidden=2", "trick=distill", "split=random", "train.epochs=2", "device=cpu", "threads=1", "wandb.mode=disabled", "output=''search''", "train.lr=0.487"], "error": null, "results": [{"format": 1, "status": "finished", "dataset": "synthetic", "model": "gcn", "tricks": ["distill"], "seed": 0, "configuration": "synthetic_gcn_distill_ec569d10ed9c", "metric": "accuracy", "parameters": 14, "generated": true, "split": {"train": 24, "valid": 8, "test": 8}, "protocol": {"split": "random", "number": 0, "inductive": false}, "multilabel": false, "data": "353941953473ea820dad", "problem": "1e520e290380a6cb33cd", "setup": "463f4aaacacbd24142bf", "pretrained": null, "device": "cpu", "processes": 1, "command": ["dataset=synthetic", "dataset.nodes=40", "++dataset.features=3", "dataset.classes=2", "dataset.train=0.3", "dataset.valid=0.3", "dataset.noise=1", "model=gcn", "model.hidden=2", "trick=distill", "split=random", "train.epochs=2", "device=cpu", "threads=1", "train.lr=0.487"], "settings": {"dataset.nodes": 40, "dataset.degree": 10, "dataset.features": 3, "dataset.classes": 2, "dataset.communities": null, "dataset.within": 0.8, "dataset.noise": 1, "dataset.train": 0.3, "dataset.valid": 0.3, "dataset.seed": 0, "split.seed": null, "split.inductive": "auto", "split.hide_valid": false, "split.label_fraction": 1.0, "split.kind": "random", "split.train": 0.6, "split.valid": 0.2, "split.test": null, "split.stratified": false, "metric": "auto", "model.hidden": 2, "model.layers": 2, "model.self_loops": true, "model.dropout": 0.5, "model.input_dropout": 0.5, "model.input_layer": false, "model.output_layer": false, "model.residual": false, "model.norm": "none", "model.activation": "relu", "trick.distill.teacher": "previous", "trick.distill.teacher_overrides": [], "trick.distill.weight": 0.9, "trick.distill.temperature": 1.0, "trick.distill.keep": "best", "train.epochs": 2, "train.stage_epochs": [], "train.lr": 0.487, "train.weight_decay": 0.0005, "train.batch_size": null, "train.fanouts": null, "train.select": "score", "train.patience": null, "train.patience_on": "selected", "train.validate_every": 1, "train.pool": "held_out", "train.precision": "float32", "train.compile": false, "features.scaling": "none", "features.dtype": "float32", "pretrained": null, "finetune.freeze": false, "finetune.other_features": false}, "started": "2026-12-29T01:59:32+00:00", "hardware": {"platform": "Linux-7.3.0-fc-v793-x86_64-with-glibc2.36", "cpu": "AMD EPYC", "threads": 1, "gpu": null}, "versions": {"python": "3.11.7", "farhop": "0.1.0", "torch": "2.13.0+cpu", "dgl": "1.1.3", "numpy": "2.4.6", "numba": "0.68.1", "ogb": "1.3.6", "hydra-core": "1.3.8"}, "valid": 0.5, "test": 0.5, "stages": [{"epochs": 2, "best_epoch": 1, "pseudo_labels": 0, "valid": 0.5, "test": 0.5}, {"epochs": 2, "best_epoch": 1, "pseudo_labels": 0, "valid": 0.5, "test": 0.5}], "kept_stage": 1, "not_applied": [], "choice": null, "seconds": 0.027, "peak_memory_bytes": 402276352, "peak_gpu_memory_bytes": null}], "output": "/tmp/farhop/specimens/search"}');
CREATE TABLE trial_values (
	trial_value_id INTEGER NOT NULL, 
	trial_id INTEGER NOT NULL, 
	objective INTEGER NOT NULL, 
	value FLOAT, 
	value_type VARCHAR(7) NOT NULL, 
	PRIMARY KEY (trial_value_id), 
	UNIQUE (trial_id, objective), 
	FOREIGN KEY(trial_id) REFERENCES trials (trial_id)
);
INSERT INTO "trial_values" VALUES(1,1,0,0.5,'FINITE');
INSERT INTO "trial_values" VALUES(2,2,0,0.5,'FINITE');
CREATE TABLE trials (
	trial_id INTEGER NOT NULL, 
	number INTEGER, 
	study_id INTEGER, 
	state VARCHAR(8) NOT NULL, 
	datetime_start DATETIME, 
	datetime_complete DATETIME, 
	PRIMARY KEY (trial_id), 
	FOREIGN KEY(study_id) REFERENCES studies (study_id)
);
INSERT INTO "trials" VALUES(1,0,1,'COMPLETE','2026-12-29 01:59:32.256853','2026-12-29 01:59:32.581770');
INSERT INTO "trials" VALUES(2,1,1,'COMPLETE','2026-12-29 01:59:32.608715','2026-12-29 01:59:33.032386');
CREATE TABLE version_info (
	version_info_id INTEGER NOT NULL, 
	schema_version INTEGER, 
	library_version VARCHAR(256), 
	PRIMARY KEY (version_info_id), 
	CHECK (version_info_id=1)
);
INSERT INTO "version_info" VALUES(1,12,'5.1.0');
CREATE UNIQUE INDEX ix_studies_study_name ON studies (study_name);
CREATE INDEX ix_trials_study_id ON trials (study_id);
COMMIT;
