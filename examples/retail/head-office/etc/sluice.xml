<?xml version="1.0" encoding="UTF-8"?>
<sluice location-id="head-office">
  <queue purpose="ToStores"/>
  <queue purpose="Orders"/>
  <queue purpose="FromStores"><duplicate-window>14d</duplicate-window></queue>

  <adapter type="XPDINTEG_FILE_SYSTEM_ADAPTER" name="Prices">
    <polling><topic>office/prices</topic></polling>
    <configuration><param name="SourcePath" value="datatrans/prices"/></configuration>
  </adapter>

  <adapter type="SLUICE_MQTT_SENDER" name="Out">
    <configuration>
      <param name="Url" value="${env:BROKER_URL}"/>
      <param name="Queue1" value="ToStores"/>
      <param name="Address1" value="stores/&lt;header.LocationId&gt;/requests"/>
    </configuration>
  </adapter>

  <adapter type="SLUICE_MQTT_SENDER" name="Control">
    <configuration>
      <param name="Url" value="${env:BROKER_URL}"/>
      <param name="Queue1" value="Orders"/>
      <param name="Address1" value="stores/&lt;header.LocationId&gt;/control"/>
    </configuration>
  </adapter>

  <adapter type="SLUICE_MQTT_RECEIVER" name="In">
    <configuration>
      <param name="Url" value="${env:BROKER_URL}"/>
      <param name="Address1" value="office/#"/>
      <param name="Queue1" value="FromStores"/>
    </configuration>
  </adapter>

  <adapter type="XPDINTEG_JMS_DESTINATION_ADAPTER" name="Stores">
    <listener><topic>office/arrived</topic></listener>
    <configuration><param name="JndiDestinationKey" value="FromStores"/></configuration>
  </adapter>
</sluice>
