# The parts of an AWS ParallelCluster 3 configuration that gpupod needs. Merge them into yours,
# and replace BUCKET and the subnet. See docs/platforms.md.
#
# ParallelCluster allows no node features of our own, but makes one of each compute resource's
# name. So that name is the pod's: sbatch -C p5-pod. With one such queue, call it gpupod.
Image:
  Os: ubuntu2204

HeadNode:
  Iam: &bucket
    S3Access:
      - BucketName: BUCKET
  CustomActions:
    OnNodeConfigured:
      Script: s3://BUCKET/install.sh
      Args: [head, "s3://BUCKET/gpupod.tar.gz", "p4d-pod,p4de-pod,p5-pod"]

Scheduling:
  Scheduler: slurm
  SlurmSettings:
    EnableMemoryBasedScheduling: true
  SlurmQueues:
    - Name: p4d
      ComputeResources:
        - Name: p4d-pod
          InstanceType: p4d.24xlarge
          MaxCount: 16
          Efa: &efa
            Enabled: true
      Networking: &network
        SubnetIds: [subnet-0123456789abcdef0]
        PlacementGroup:
          Enabled: true
      Iam: *bucket
      # Every queue and login pool needs this, those without GPUs too: all load the plugin.
      CustomActions: &libraries
        OnNodeConfigured:
          Script: s3://BUCKET/install.sh
          Args: [node]

    - Name: p4de
      ComputeResources:
        - Name: p4de-pod
          InstanceType: p4de.24xlarge
          MaxCount: 16
          Efa: *efa
      Networking: *network
      Iam: *bucket
      CustomActions: *libraries

    - Name: p5
      ComputeResources:
        - Name: p5-pod
          InstanceType: p5.48xlarge
          MaxCount: 16
          Efa: *efa
      Networking: *network
      Iam: *bucket
      CustomActions: *libraries
