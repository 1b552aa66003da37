<sluice location-id="plant">
  <queue purpose="Readings"><queue-name>Readings</queue-name></queue>
  <adapter type="SLUICE_MQTT_RECEIVER" name="Sensors">
    <configuration>
      <param name="Url" value="mqtt://127.0.0.1:1883"/>
      <param name="Address1" value="sensors/+/reading"/>
      <param name="Queue1" value="Readings"/>
    </configuration>
  </adapter>
  <adapter type="XPDINTEG_JMS_DESTINATION_ADAPTER" name="Readings">
    <listener><topic>plant/reading</topic></listener>
    <configuration><param name="JndiDestinationKey" value="Readings"/></configuration>
  </adapter>
</sluice>
