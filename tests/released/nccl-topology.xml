<system version="1">
  <cpu numaid="0" affinity="000f000f">
    <pci busid="ffff:ff:01.0" class="0x060400">
      <pci busid="0000:07:00.0"/>
      <pci busid="0000:08:00.0"/>
    </pci>
  </cpu>
</system>
