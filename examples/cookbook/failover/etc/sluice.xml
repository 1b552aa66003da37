<sluice location-id="shop">
  <adapter type="XPDINTEG_FILE_SYSTEM_ADAPTER" name="Outbox">
    <polling><interval>1000</interval><topic>shop/report</topic></polling>
    <configuration>
      <param name="SourcePath" value="datatrans/reports"/>
      <param name="Ready" value="RENAMED"/>
    </configuration>
  </adapter>
  <queue purpose="Chat"><queue-name>Chat</queue-name></queue>
  <adapter type="XPDINTEG_JMS_DESTINATION_ADAPTER" name="Chat">
    <listener><topic>shop/chat</topic></listener>
    <configuration><param name="JndiDestinationKey" value="Chat"/></configuration>
  </adapter>
  <component name="ssh">
    <param name="SshUser" value="till"/>
    <param name="SshKeyFile" value="etc/ssh-key"/>
  </component>
</sluice>
