---
name: Jupyter on GPUs
category: Interactive Apps
subcategory: Servers
role: batch_connect
description: |
  Starts JupyterLab on one or more GPU nodes. Programs that you start in it with
  `srun` run on all of them, each task beside its GPU.
