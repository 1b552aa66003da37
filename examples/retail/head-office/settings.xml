<?xml version="1.0" encoding="UTF-8"?>
<!-- What head office adds to a fresh home, with `sluice config merge`, once `sluice sites init` has run. -->
<sluice>
  <adapter type="XPDINTEG_FILE_SYSTEM_ADAPTER" name="Prices">
    <polling><topic>office/prices</topic></polling>
    <configuration><param name="SourcePath" value="datatrans/prices"/></configuration>
  </adapter>

  <adapter type="XPDINTEG_JMS_DESTINATION_ADAPTER" name="Arrivals">
    <listener><topic>office/arrived</topic></listener>
    <configuration><param name="JndiDestinationKey" value="FromSitesQ"/></configuration>
  </adapter>
</sluice>
