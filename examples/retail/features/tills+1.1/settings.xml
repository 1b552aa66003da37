<?xml version="1.0" encoding="UTF-8"?>
<sluice>
  <adapter type="XPDINTEG_FILE_SYSTEM_ADAPTER" name="Sales">
    <polling><interval>${site:poll|10s}</interval><topic>shop/sales</topic></polling>
    <configuration><param name="SourcePath" value="datatrans/sales"/></configuration>
  </adapter>
</sluice>
