<system version="1">
  <!-- one GPU and its NIC -->
  <cpu numaid="0" affinity="00000000,00000001">
    <pci busid="ffff:ff:01.0" class="0x060400">
      <pci busid="0001:00:00.0"><gpu dev="0"/></pci>
      <pci busid="0101:00:00.0"/>
    </pci>
  </cpu>
</system>
