<?xml version="1.0" encoding="UTF-8"?>
<!DOCTYPE topology SYSTEM "hwloc2.dtd">
<topology version="2.0">
  <object type="Machine" os_index="0" cpuset="0xffffffff" complete_cpuset="0xffffffff" allowed_cpuset="0xffffffff" nodeset="0x0000000f" complete_nodeset="0x0000000f" allowed_nodeset="0x0000000f" gp_index="1">
    <info name="DMISysVendor" value="Example"/>
    <info name="DMIProductName" value="Lab server"/>
    <info name="Backend" value="Linux"/>
    <info name="OSName" value="Linux"/>
    <info name="Architecture" value="x86_64"/>
    <object type="Package" os_index="0" cpuset="0x00ff00ff" complete_cpuset="0x00ff00ff" nodeset="0x00000003" complete_nodeset="0x00000003" gp_index="2">
      <object type="L3Cache" cpuset="0x000f000f" complete_cpuset="0x000f000f" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="5" cache_size="33554432" depth="3" cache_linesize="64" cache_associativity="8" cache_type="0">
        <object type="NUMANode" os_index="0" cpuset="0x000f000f" complete_cpuset="0x000f000f" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="4" local_memory="137438953472"/>
        <object type="L2Cache" cpuset="0x00010001" complete_cpuset="0x00010001" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="6" cache_size="1048576" depth="2" cache_linesize="64" cache_associativity="8" cache_type="0">
          <object type="L1Cache" cpuset="0x00010001" complete_cpuset="0x00010001" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="7" cache_size="32768" depth="1" cache_linesize="64" cache_associativity="8" cache_type="1">
            <object type="Core" os_index="0" cpuset="0x00010001" complete_cpuset="0x00010001" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="8">
              <object type="PU" os_index="0" cpuset="0x00000001" complete_cpuset="0x00000001" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="9"/>
              <object type="PU" os_index="16" cpuset="0x00010000" complete_cpuset="0x00010000" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="10"/>
            </object>
          </object>
        </object>
        <object type="L2Cache" cpuset="0x00020002" complete_cpuset="0x00020002" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="11" cache_size="1048576" depth="2" cache_linesize="64" cache_associativity="8" cache_type="0">
          <object type="L1Cache" cpuset="0x00020002" complete_cpuset="0x00020002" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="12" cache_size="32768" depth="1" cache_linesize="64" cache_associativity="8" cache_type="1">
            <object type="Core" os_index="1" cpuset="0x00020002" complete_cpuset="0x00020002" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="13">
              <object type="PU" os_index="1" cpuset="0x00000002" complete_cpuset="0x00000002" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="14"/>
              <object type="PU" os_index="17" cpuset="0x00020000" complete_cpuset="0x00020000" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="15"/>
            </object>
          </object>
        </object>
        <object type="L2Cache" cpuset="0x00040004" complete_cpuset="0x00040004" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="16" cache_size="1048576" depth="2" cache_linesize="64" cache_associativity="8" cache_type="0">
          <object type="L1Cache" cpuset="0x00040004" complete_cpuset="0x00040004" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="17" cache_size="32768" depth="1" cache_linesize="64" cache_associativity="8" cache_type="1">
            <object type="Core" os_index="2" cpuset="0x00040004" complete_cpuset="0x00040004" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="18">
              <object type="PU" os_index="2" cpuset="0x00000004" complete_cpuset="0x00000004" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="19"/>
              <object type="PU" os_index="18" cpuset="0x00040000" complete_cpuset="0x00040000" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="20"/>
            </object>
          </object>
        </object>
        <object type="L2Cache" cpuset="0x00080008" complete_cpuset="0x00080008" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="21" cache_size="1048576" depth="2" cache_linesize="64" cache_associativity="8" cache_type="0">
          <object type="L1Cache" cpuset="0x00080008" complete_cpuset="0x00080008" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="22" cache_size="32768" depth="1" cache_linesize="64" cache_associativity="8" cache_type="1">
            <object type="Core" os_index="3" cpuset="0x00080008" complete_cpuset="0x00080008" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="23">
              <object type="PU" os_index="3" cpuset="0x00000008" complete_cpuset="0x00000008" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="24"/>
              <object type="PU" os_index="19" cpuset="0x00080000" complete_cpuset="0x00080000" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="25"/>
            </object>
          </object>
        </object>
        <object type="Bridge" gp_index="26" bridge_type="0-1" depth="0" bridge_pci="0000:[00-08]">
          <object type="Bridge" gp_index="27" bridge_type="1-1" depth="1" bridge_pci="0000:[01-08]" pci_busid="0000:00:01.0" pci_type="0604 [1022:1483] [0000:0000] 00" pci_link_speed="31.507692">
            <object type="Bridge" gp_index="28" bridge_type="1-1" depth="2" bridge_pci="0000:[02-08]" pci_busid="0000:01:00.0" pci_type="0604 [1000:c010] [0000:0000] 00" pci_link_speed="31.507692">
              <object type="Bridge" gp_index="29" bridge_type="1-1" depth="3" bridge_pci="0000:[07-07]" pci_busid="0000:02:00.0" pci_type="0604 [1000:c010] [0000:0000] 00" pci_link_speed="31.507692">
                <object type="PCIDev" gp_index="30" pci_busid="0000:07:00.0" pci_type="0302 [10de:20b0] [0000:0000] 00" pci_link_speed="31.507692">
                  <object type="OSDev" gp_index="31" name="nvml0" subtype="NVML" osdev_type="1">
                    <info name="Backend" value="NVML"/>
                    <info name="GPUVendor" value="NVIDIA Corporation"/>
                    <info name="GPUModel" value="NVIDIA A100-SXM4-40GB"/>
                  </object>
                </object>
              </object>
              <object type="Bridge" gp_index="32" bridge_type="1-1" depth="3" bridge_pci="0000:[08-08]" pci_busid="0000:02:01.0" pci_type="0604 [1000:c010] [0000:0000] 00" pci_link_speed="31.507692">
                <object type="PCIDev" gp_index="33" pci_busid="0000:08:00.0" pci_type="0200 [15b3:101b] [0000:0000] 00" pci_link_speed="31.507692">
                  <object type="OSDev" gp_index="34" name="enp8s0f0" osdev_type="2">
                  </object>
                  <object type="OSDev" gp_index="35" name="mlx5_0" osdev_type="3">
                    <info name="Port1State" value="4"/>
                    <info name="Port1LID" value="0x0"/>
                  </object>
                </object>
              </object>
            </object>
          </object>
        </object>
        <object type="Bridge" gp_index="36" bridge_type="0-1" depth="0" bridge_pci="0000:[10-18]">
          <object type="Bridge" gp_index="37" bridge_type="1-1" depth="1" bridge_pci="0000:[11-18]" pci_busid="0000:10:01.0" pci_type="0604 [1022:1483] [0000:0000] 00" pci_link_speed="31.507692">
            <object type="Bridge" gp_index="38" bridge_type="1-1" depth="2" bridge_pci="0000:[12-18]" pci_busid="0000:11:00.0" pci_type="0604 [1000:c010] [0000:0000] 00" pci_link_speed="31.507692">
              <object type="Bridge" gp_index="39" bridge_type="1-1" depth="3" bridge_pci="0000:[17-17]" pci_busid="0000:12:00.0" pci_type="0604 [1000:c010] [0000:0000] 00" pci_link_speed="31.507692">
                <object type="PCIDev" gp_index="40" pci_busid="0000:17:00.0" pci_type="0302 [10de:20b0] [0000:0000] 00" pci_link_speed="31.507692">
                  <object type="OSDev" gp_index="41" name="nvml1" subtype="NVML" osdev_type="1">
                    <info name="Backend" value="NVML"/>
                    <info name="GPUVendor" value="NVIDIA Corporation"/>
                    <info name="GPUModel" value="NVIDIA A100-SXM4-40GB"/>
                  </object>
                </object>
              </object>
              <object type="Bridge" gp_index="42" bridge_type="1-1" depth="3" bridge_pci="0000:[18-18]" pci_busid="0000:12:01.0" pci_type="0604 [1000:c010] [0000:0000] 00" pci_link_speed="31.507692">
                <object type="PCIDev" gp_index="43" pci_busid="0000:18:00.0" pci_type="0200 [15b3:101b] [0000:0000] 00" pci_link_speed="31.507692">
                  <object type="OSDev" gp_index="44" name="enp24s0f0" osdev_type="2">
                  </object>
                  <object type="OSDev" gp_index="45" name="mlx5_1" osdev_type="3">
                    <info name="Port1State" value="4"/>
                    <info name="Port1LID" value="0x0"/>
                  </object>
                </object>
              </object>
            </object>
          </object>
        </object>
      </object>
      <object type="L3Cache" cpuset="0x00f000f0" complete_cpuset="0x00f000f0" nodeset="0x00000002" complete_nodeset="0x00000002" gp_index="48" cache_size="33554432" depth="3" cache_linesize="64" cache_associativity="8" cache_type="0">
        <object type="NUMANode" os_index="1" cpuset="0x00f000f0" complete_cpuset="0x00f000f0" nodeset="0x00000002" complete_nodeset="0x00000002" gp_index="47" local_memory="137438953472"/>
        <object type="L2Cache" cpuset="0x00100010" complete_cpuset="0x00100010" nodeset="0x00000002" complete_nodeset="0x00000002" gp_index="49" cache_size="1048576" depth="2" cache_linesize="64" cache_associativity="8" cache_type="0">
          <object type="L1Cache" cpuset="0x00100010" complete_cpuset="0x00100010" nodeset="0x00000002" complete_nodeset="0x00000002" gp_index="50" cache_size="32768" depth="1" cache_linesize="64" cache_associativity="8" cache_type="1">
            <object type="Core" os_index="4" cpuset="0x00100010" complete_cpuset="0x00100010" nodeset="0x00000002" complete_nodeset="0x00000002" gp_index="51">
              <object type="PU" os_index="4" cpuset="0x00000010" complete_cpuset="0x00000010" nodeset="0x00000002" complete_nodeset="0x00000002" gp_index="52"/>
              <object type="PU" os_index="20" cpuset="0x00100000" complete_cpuset="0x00100000" nodeset="0x00000002" complete_nodeset="0x00000002" gp_index="53"/>
            </object>
          </object>
        </object>
        <object type="L2Cache" cpuset="0x00200020" complete_cpuset="0x00200020" nodeset="0x00000002" complete_nodeset="0x00000002" gp_index="54" cache_size="1048576" depth="2" cache_linesize="64" cache_associativity="8" cache_type="0">
          <object type="L1Cache" cpuset="0x00200020" complete_cpuset="0x00200020" nodeset="0x00000002" complete_nodeset="0x00000002" gp_index="55" cache_size="32768" depth="1" cache_linesize="64" cache_associativity="8" cache_type="1">
            <object type="Core" os_index="5" cpuset="0x00200020" complete_cpuset="0x00200020" nodeset="0x00000002" complete_nodeset="0x00000002" gp_index="56">
              <object type="PU" os_index="5" cpuset="0x00000020" complete_cpuset="0x00000020" nodeset="0x00000002" complete_nodeset="0x00000002" gp_index="57"/>
              <object type="PU" os_index="21" cpuset="0x00200000" complete_cpuset="0x00200000" nodeset="0x00000002" complete_nodeset="0x00000002" gp_index="58"/>
            </object>
          </object>
        </object>
        <object type="L2Cache" cpuset="0x00400040" complete_cpuset="0x00400040" nodeset="0x00000002" complete_nodeset="0x00000002" gp_index="59" cache_size="1048576" depth="2" cache_linesize="64" cache_associativity="8" cache_type="0">
          <object type="L1Cache" cpuset="0x00400040" complete_cpuset="0x00400040" nodeset="0x00000002" complete_nodeset="0x00000002" gp_index="60" cache_size="32768" depth="1" cache_linesize="64" cache_associativity="8" cache_type="1">
            <object type="Core" os_index="6" cpuset="0x00400040" complete_cpuset="0x00400040" nodeset="0x00000002" complete_nodeset="0x00000002" gp_index="61">
              <object type="PU" os_index="6" cpuset="0x00000040" complete_cpuset="0x00000040" nodeset="0x00000002" complete_nodeset="0x00000002" gp_index="62"/>
              <object type="PU" os_index="22" cpuset="0x00400000" complete_cpuset="0x00400000" nodeset="0x00000002" complete_nodeset="0x00000002" gp_index="63"/>
            </object>
          </object>
        </object>
        <object type="L2Cache" cpuset="0x00800080" complete_cpuset="0x00800080" nodeset="0x00000002" complete_nodeset="0x00000002" gp_index="64" cache_size="1048576" depth="2" cache_linesize="64" cache_associativity="8" cache_type="0">
          <object type="L1Cache" cpuset="0x00800080" complete_cpuset="0x00800080" nodeset="0x00000002" complete_nodeset="0x00000002" gp_index="65" cache_size="32768" depth="1" cache_linesize="64" cache_associativity="8" cache_type="1">
            <object type="Core" os_index="7" cpuset="0x00800080" complete_cpuset="0x00800080" nodeset="0x00000002" complete_nodeset="0x00000002" gp_index="66">
              <object type="PU" os_index="7" cpuset="0x00000080" complete_cpuset="0x00000080" nodeset="0x00000002" complete_nodeset="0x00000002" gp_index="67"/>
              <object type="PU" os_index="23" cpuset="0x00800000" complete_cpuset="0x00800000" nodeset="0x00000002" complete_nodeset="0x00000002" gp_index="68"/>
            </object>
          </object>
        </object>
      </object>
    </object>
    <object type="Package" os_index="1" cpuset="0xff00ff00" complete_cpuset="0xff00ff00" nodeset="0x0000000c" complete_nodeset="0x0000000c" gp_index="69">
      <object type="L3Cache" cpuset="0x0f000f00" complete_cpuset="0x0f000f00" nodeset="0x00000004" complete_nodeset="0x00000004" gp_index="72" cache_size="33554432" depth="3" cache_linesize="64" cache_associativity="8" cache_type="0">
        <object type="NUMANode" os_index="2" cpuset="0x0f000f00" complete_cpuset="0x0f000f00" nodeset="0x00000004" complete_nodeset="0x00000004" gp_index="71" local_memory="137438953472"/>
        <object type="L2Cache" cpuset="0x01000100" complete_cpuset="0x01000100" nodeset="0x00000004" complete_nodeset="0x00000004" gp_index="73" cache_size="1048576" depth="2" cache_linesize="64" cache_associativity="8" cache_type="0">
          <object type="L1Cache" cpuset="0x01000100" complete_cpuset="0x01000100" nodeset="0x00000004" complete_nodeset="0x00000004" gp_index="74" cache_size="32768" depth="1" cache_linesize="64" cache_associativity="8" cache_type="1">
            <object type="Core" os_index="0" cpuset="0x01000100" complete_cpuset="0x01000100" nodeset="0x00000004" complete_nodeset="0x00000004" gp_index="75">
              <object type="PU" os_index="8" cpuset="0x00000100" complete_cpuset="0x00000100" nodeset="0x00000004" complete_nodeset="0x00000004" gp_index="76"/>
              <object type="PU" os_index="24" cpuset="0x01000000" complete_cpuset="0x01000000" nodeset="0x00000004" complete_nodeset="0x00000004" gp_index="77"/>
            </object>
          </object>
        </object>
        <object type="L2Cache" cpuset="0x02000200" complete_cpuset="0x02000200" nodeset="0x00000004" complete_nodeset="0x00000004" gp_index="78" cache_size="1048576" depth="2" cache_linesize="64" cache_associativity="8" cache_type="0">
          <object type="L1Cache" cpuset="0x02000200" complete_cpuset="0x02000200" nodeset="0x00000004" complete_nodeset="0x00000004" gp_index="79" cache_size="32768" depth="1" cache_linesize="64" cache_associativity="8" cache_type="1">
            <object type="Core" os_index="1" cpuset="0x02000200" complete_cpuset="0x02000200" nodeset="0x00000004" complete_nodeset="0x00000004" gp_index="80">
              <object type="PU" os_index="9" cpuset="0x00000200" complete_cpuset="0x00000200" nodeset="0x00000004" complete_nodeset="0x00000004" gp_index="81"/>
              <object type="PU" os_index="25" cpuset="0x02000000" complete_cpuset="0x02000000" nodeset="0x00000004" complete_nodeset="0x00000004" gp_index="82"/>
            </object>
          </object>
        </object>
        <object type="L2Cache" cpuset="0x04000400" complete_cpuset="0x04000400" nodeset="0x00000004" complete_nodeset="0x00000004" gp_index="83" cache_size="1048576" depth="2" cache_linesize="64" cache_associativity="8" cache_type="0">
          <object type="L1Cache" cpuset="0x04000400" complete_cpuset="0x04000400" nodeset="0x00000004" complete_nodeset="0x00000004" gp_index="84" cache_size="32768" depth="1" cache_linesize="64" cache_associativity="8" cache_type="1">
            <object type="Core" os_index="2" cpuset="0x04000400" complete_cpuset="0x04000400" nodeset="0x00000004" complete_nodeset="0x00000004" gp_index="85">
              <object type="PU" os_index="10" cpuset="0x00000400" complete_cpuset="0x00000400" nodeset="0x00000004" complete_nodeset="0x00000004" gp_index="86"/>
              <object type="PU" os_index="26" cpuset="0x04000000" complete_cpuset="0x04000000" nodeset="0x00000004" complete_nodeset="0x00000004" gp_index="87"/>
            </object>
          </object>
        </object>
        <object type="L2Cache" cpuset="0x08000800" complete_cpuset="0x08000800" nodeset="0x00000004" complete_nodeset="0x00000004" gp_index="88" cache_size="1048576" depth="2" cache_linesize="64" cache_associativity="8" cache_type="0">
          <object type="L1Cache" cpuset="0x08000800" complete_cpuset="0x08000800" nodeset="0x00000004" complete_nodeset="0x00000004" gp_index="89" cache_size="32768" depth="1" cache_linesize="64" cache_associativity="8" cache_type="1">
            <object type="Core" os_index="3" cpuset="0x08000800" complete_cpuset="0x08000800" nodeset="0x00000004" complete_nodeset="0x00000004" gp_index="90">
              <object type="PU" os_index="11" cpuset="0x00000800" complete_cpuset="0x00000800" nodeset="0x00000004" complete_nodeset="0x00000004" gp_index="91"/>
              <object type="PU" os_index="27" cpuset="0x08000000" complete_cpuset="0x08000000" nodeset="0x00000004" complete_nodeset="0x00000004" gp_index="92"/>
            </object>
          </object>
        </object>
        <object type="Bridge" gp_index="93" bridge_type="0-1" depth="0" bridge_pci="0000:[80-88]">
          <object type="Bridge" gp_index="94" bridge_type="1-1" depth="1" bridge_pci="0000:[81-88]" pci_busid="0000:80:01.0" pci_type="0604 [1022:1483] [0000:0000] 00" pci_link_speed="31.507692">
            <object type="Bridge" gp_index="95" bridge_type="1-1" depth="2" bridge_pci="0000:[82-88]" pci_busid="0000:81:00.0" pci_type="0604 [1000:c010] [0000:0000] 00" pci_link_speed="31.507692">
              <object type="Bridge" gp_index="96" bridge_type="1-1" depth="3" bridge_pci="0000:[87-87]" pci_busid="0000:82:00.0" pci_type="0604 [1000:c010] [0000:0000] 00" pci_link_speed="31.507692">
                <object type="PCIDev" gp_index="97" pci_busid="0000:87:00.0" pci_type="0302 [10de:20b0] [0000:0000] 00" pci_link_speed="31.507692">
                  <object type="OSDev" gp_index="98" name="nvml2" subtype="NVML" osdev_type="1">
                    <info name="Backend" value="NVML"/>
                    <info name="GPUVendor" value="NVIDIA Corporation"/>
                    <info name="GPUModel" value="NVIDIA A100-SXM4-40GB"/>
                  </object>
                </object>
              </object>
              <object type="Bridge" gp_index="99" bridge_type="1-1" depth="3" bridge_pci="0000:[88-88]" pci_busid="0000:82:01.0" pci_type="0604 [1000:c010] [0000:0000] 00" pci_link_speed="31.507692">
                <object type="PCIDev" gp_index="100" pci_busid="0000:88:00.0" pci_type="0200 [15b3:101b] [0000:0000] 00" pci_link_speed="31.507692">
                  <object type="OSDev" gp_index="101" name="enp136s0f0" osdev_type="2">
                  </object>
                  <object type="OSDev" gp_index="102" name="mlx5_2" osdev_type="3">
                    <info name="Port1State" value="4"/>
                    <info name="Port1LID" value="0x0"/>
                  </object>
                </object>
              </object>
            </object>
          </object>
        </object>
        <object type="Bridge" gp_index="103" bridge_type="0-1" depth="0" bridge_pci="0000:[90-98]">
          <object type="Bridge" gp_index="104" bridge_type="1-1" depth="1" bridge_pci="0000:[91-98]" pci_busid="0000:90:01.0" pci_type="0604 [1022:1483] [0000:0000] 00" pci_link_speed="31.507692">
            <object type="Bridge" gp_index="105" bridge_type="1-1" depth="2" bridge_pci="0000:[92-98]" pci_busid="0000:91:00.0" pci_type="0604 [1000:c010] [0000:0000] 00" pci_link_speed="31.507692">
              <object type="Bridge" gp_index="106" bridge_type="1-1" depth="3" bridge_pci="0000:[97-97]" pci_busid="0000:92:00.0" pci_type="0604 [1000:c010] [0000:0000] 00" pci_link_speed="31.507692">
                <object type="PCIDev" gp_index="107" pci_busid="0000:97:00.0" pci_type="0302 [10de:20b0] [0000:0000] 00" pci_link_speed="31.507692">
                  <object type="OSDev" gp_index="108" name="nvml3" subtype="NVML" osdev_type="1">
                    <info name="Backend" value="NVML"/>
                    <info name="GPUVendor" value="NVIDIA Corporation"/>
                    <info name="GPUModel" value="NVIDIA A100-SXM4-40GB"/>
                  </object>
                </object>
              </object>
              <object type="Bridge" gp_index="109" bridge_type="1-1" depth="3" bridge_pci="0000:[98-98]" pci_busid="0000:92:01.0" pci_type="0604 [1000:c010] [0000:0000] 00" pci_link_speed="31.507692">
                <object type="PCIDev" gp_index="110" pci_busid="0000:98:00.0" pci_type="0200 [15b3:101b] [0000:0000] 00" pci_link_speed="31.507692">
                  <object type="OSDev" gp_index="111" name="enp152s0f0" osdev_type="2">
                  </object>
                  <object type="OSDev" gp_index="112" name="mlx5_3" osdev_type="3">
                    <info name="Port1State" value="4"/>
                    <info name="Port1LID" value="0x0"/>
                  </object>
                </object>
              </object>
            </object>
          </object>
        </object>
      </object>
      <object type="L3Cache" cpuset="0xf000f000" complete_cpuset="0xf000f000" nodeset="0x00000008" complete_nodeset="0x00000008" gp_index="115" cache_size="33554432" depth="3" cache_linesize="64" cache_associativity="8" cache_type="0">
        <object type="NUMANode" os_index="3" cpuset="0xf000f000" complete_cpuset="0xf000f000" nodeset="0x00000008" complete_nodeset="0x00000008" gp_index="114" local_memory="137438953472"/>
        <object type="L2Cache" cpuset="0x10001000" complete_cpuset="0x10001000" nodeset="0x00000008" complete_nodeset="0x00000008" gp_index="116" cache_size="1048576" depth="2" cache_linesize="64" cache_associativity="8" cache_type="0">
          <object type="L1Cache" cpuset="0x10001000" complete_cpuset="0x10001000" nodeset="0x00000008" complete_nodeset="0x00000008" gp_index="117" cache_size="32768" depth="1" cache_linesize="64" cache_associativity="8" cache_type="1">
            <object type="Core" os_index="4" cpuset="0x10001000" complete_cpuset="0x10001000" nodeset="0x00000008" complete_nodeset="0x00000008" gp_index="118">
              <object type="PU" os_index="12" cpuset="0x00001000" complete_cpuset="0x00001000" nodeset="0x00000008" complete_nodeset="0x00000008" gp_index="119"/>
              <object type="PU" os_index="28" cpuset="0x10000000" complete_cpuset="0x10000000" nodeset="0x00000008" complete_nodeset="0x00000008" gp_index="120"/>
            </object>
          </object>
        </object>
        <object type="L2Cache" cpuset="0x20002000" complete_cpuset="0x20002000" nodeset="0x00000008" complete_nodeset="0x00000008" gp_index="121" cache_size="1048576" depth="2" cache_linesize="64" cache_associativity="8" cache_type="0">
          <object type="L1Cache" cpuset="0x20002000" complete_cpuset="0x20002000" nodeset="0x00000008" complete_nodeset="0x00000008" gp_index="122" cache_size="32768" depth="1" cache_linesize="64" cache_associativity="8" cache_type="1">
            <object type="Core" os_index="5" cpuset="0x20002000" complete_cpuset="0x20002000" nodeset="0x00000008" complete_nodeset="0x00000008" gp_index="123">
              <object type="PU" os_index="13" cpuset="0x00002000" complete_cpuset="0x00002000" nodeset="0x00000008" complete_nodeset="0x00000008" gp_index="124"/>
              <object type="PU" os_index="29" cpuset="0x20000000" complete_cpuset="0x20000000" nodeset="0x00000008" complete_nodeset="0x00000008" gp_index="125"/>
            </object>
          </object>
        </object>
        <object type="L2Cache" cpuset="0x40004000" complete_cpuset="0x40004000" nodeset="0x00000008" complete_nodeset="0x00000008" gp_index="126" cache_size="1048576" depth="2" cache_linesize="64" cache_associativity="8" cache_type="0">
          <object type="L1Cache" cpuset="0x40004000" complete_cpuset="0x40004000" nodeset="0x00000008" complete_nodeset="0x00000008" gp_index="127" cache_size="32768" depth="1" cache_linesize="64" cache_associativity="8" cache_type="1">
            <object type="Core" os_index="6" cpuset="0x40004000" complete_cpuset="0x40004000" nodeset="0x00000008" complete_nodeset="0x00000008" gp_index="128">
              <object type="PU" os_index="14" cpuset="0x00004000" complete_cpuset="0x00004000" nodeset="0x00000008" complete_nodeset="0x00000008" gp_index="129"/>
              <object type="PU" os_index="30" cpuset="0x40000000" complete_cpuset="0x40000000" nodeset="0x00000008" complete_nodeset="0x00000008" gp_index="130"/>
            </object>
          </object>
        </object>
        <object type="L2Cache" cpuset="0x80008000" complete_cpuset="0x80008000" nodeset="0x00000008" complete_nodeset="0x00000008" gp_index="131" cache_size="1048576" depth="2" cache_linesize="64" cache_associativity="8" cache_type="0">
          <object type="L1Cache" cpuset="0x80008000" complete_cpuset="0x80008000" nodeset="0x00000008" complete_nodeset="0x00000008" gp_index="132" cache_size="32768" depth="1" cache_linesize="64" cache_associativity="8" cache_type="1">
            <object type="Core" os_index="7" cpuset="0x80008000" complete_cpuset="0x80008000" nodeset="0x00000008" complete_nodeset="0x00000008" gp_index="133">
              <object type="PU" os_index="15" cpuset="0x00008000" complete_cpuset="0x00008000" nodeset="0x00000008" complete_nodeset="0x00000008" gp_index="134"/>
              <object type="PU" os_index="31" cpuset="0x80000000" complete_cpuset="0x80000000" nodeset="0x00000008" complete_nodeset="0x00000008" gp_index="135"/>
            </object>
          </object>
        </object>
        <object type="Bridge" gp_index="136" bridge_type="0-1" depth="0" bridge_pci="0000:[e0-e2]">
          <object type="Bridge" gp_index="137" bridge_type="1-1" depth="1" bridge_pci="0000:[e1-e1]" pci_busid="0000:e0:01.0" pci_type="0604 [1022:1483] [0000:0000] 00" pci_link_speed="1.969231">
            <object type="PCIDev" gp_index="138" subtype="NVSwitch" pci_busid="0000:e1:00.0" pci_type="0680 [10de:1af1] [0000:0000] 00" pci_link_speed="1.969231"/>
          </object>
          <object type="Bridge" gp_index="139" bridge_type="1-1" depth="1" bridge_pci="0000:[e2-e2]" pci_busid="0000:e0:02.0" pci_type="0604 [1022:1483] [0000:0000] 00" pci_link_speed="31.507692">
            <object type="PCIDev" gp_index="140" pci_busid="0000:e2:00.0" pci_type="0200 [15b3:101b] [0000:0000] 00" pci_link_speed="31.507692">
              <object type="OSDev" gp_index="141" name="enp226s0f0" osdev_type="2">
              </object>
              <object type="OSDev" gp_index="142" name="mlx5_4" osdev_type="3">
                <info name="Port1State" value="4"/>
                <info name="Port1LID" value="0x0"/>
              </object>
            </object>
          </object>
        </object>
      </object>
    </object>
  </object>
  <distances2 type="NUMANode" nbobjs="4" kind="5" name="NUMALatency" indexing="os">
    <indexes length="8">0 1 2 3 </indexes>
    <u64values length="30">10 12 32 32 12 10 32 32 32 32 </u64values>
    <u64values length="18">10 12 32 32 12 10 </u64values>
  </distances2>
  <distances2hetero nbobjs="5" kind="25" name="NVLinkBandwidth">
    <indexes length="48">OSDev:31 OSDev:41 OSDev:98 OSDev:108 PCIDev:138 </indexes>
    <u64values length="30">0 0 0 0 300000 0 0 0 0 300000 </u64values>
    <u64values length="30">0 0 0 0 300000 0 0 0 0 300000 </u64values>
    <u64values length="30">300000 300000 300000 300000 0 </u64values>
  </distances2hetero>
  <support name="discovery.pu"/>
  <support name="discovery.numa"/>
  <support name="discovery.numa_memory"/>
  <support name="discovery.disallowed_pu"/>
  <support name="discovery.disallowed_numa"/>
  <support name="custom.exported_support"/>
</topology>
