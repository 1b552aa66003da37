<sluice location-id="shop">
  <adapter type="SLUICE_TIMER_ADAPTER" name="Night">
    <polling><topic>sales/night</topic></polling>
    <configuration>
      <param name="Cron" value="30 2 * * *"/>
      <param name="TimeZone" value="Europe/Berlin"/>
      <param name="Missed" value="ALL"/>
    </configuration>
  </adapter>
  <component name="s3">
    <param name="S3Server" value="127.0.0.1"/>
    <param name="S3ServerPort" value="9000"/>
  </component>
</sluice>
