<sluice location-id="shop">
  <adapter type="XPDINTEG_SSH_ADAPTER" name="Supplier">
    <polling><interval>5min</interval><topic>shop/prices</topic></polling>
    <configuration>
      <param name="SshServer" value="127.0.0.1"/>
      <param name="SshUser" value="till"/>
      <param name="SshKeyFile" value="etc/ssh-key"/>
      <param name="SourcePath" value="prices"/>
    </configuration>
  </adapter>
  <component name="mail">
    <param name="SmtpServer" value="127.0.0.1"/>
    <param name="From" value="shop@example.com"/>
  </component>
</sluice>
