---
# A site sets the cluster, the partition, the GPU types and the pods.
cluster: "*"

form:
  - bc_num_hours
  - partition
  - gpu_type
  - gpu_count
  - node_count
  - pod
  - slurm_options

attributes:
  partition: gpu
  gpu_type:
    widget: select
    label: GPU type
    options:
      - [A100, a100]
      - [Any, ""]
  gpu_count:
    widget: number_field
    label: GPUs on each node
    value: 1
    min: 1
    max: 8
    step: 1
  node_count:
    widget: number_field
    label: Nodes
    value: 1
    min: 1
    step: 1
  pod:
    widget: select
    label: Pod
    help: |
      A pod's nodes share a fast network. A job on several of them must take all
      the GPUs of each.
    options:
      - [Any node, ""]
      - [GPU pod, gpupod]
  slurm_options:
    widget: text_field
    label: Slurm option
    help: |
      More options for `sbatch`, such as `-C gpupod` or `--mem=200G`. Quotes
      group words; nothing else is interpreted.
