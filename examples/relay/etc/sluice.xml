<?xml version="1.0" encoding="UTF-8"?>
<!-- The main job: what is dropped in datatrans/in passes through a durable queue and appears in datatrans/out. -->
<sluice location-id="relay">
  <queue purpose="Transfer">
    <queue-name>TransferQ</queue-name>
  </queue>

  <adapter type="XPDINTEG_FILE_SYSTEM_ADAPTER" name="Inbox">
    <polling>
      <interval>1000</interval>
      <topic>relay/file</topic>
    </polling>
    <configuration>
      <param name="SourcePath" value="datatrans/in"/>
      <param name="Ready" value="RENAMED"/>
    </configuration>
  </adapter>

  <adapter type="XPDINTEG_JMS_DESTINATION_ADAPTER" name="Transfer">
    <listener>
      <topic>relay/message</topic>
    </listener>
    <configuration>
      <param name="JndiDestinationKey" value="TransferQ"/>
    </configuration>
  </adapter>
</sluice>
