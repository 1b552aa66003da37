<?xml version="1.0" encoding="UTF-8"?>
<sluice location-id="site-0001">
  <queue purpose="ReqInQ">
    <queue-name>XPDinteg_ReqInQ</queue-name>
    <jndi-key>jms/XPDinteg_ReqInQ</jndi-key>
  </queue>
  <queue purpose="CtrlQ">
    <queue-name>XPDinteg_CtrlQ</queue-name>
    <jndi-key>jms/XPDinteg_CtrlQ</jndi-key>
  </queue>
  <queue purpose="ResOutQ">
    <queue-name>XPDinteg_ResOutQ</queue-name>
    <jndi-key>jms/XPDinteg_ResOutQ</jndi-key>
  </queue>
  <queue purpose="EventQ">
    <queue-name>XPDinteg_EventQ</queue-name>
    <jndi-key>jms/XPDinteg_EventQ</jndi-key>
  </queue>
  <queue purpose="LogQ">
    <queue-name>XPDinteg_LogQ</queue-name>
    <jndi-key>jms/XPDinteg_LogQ</jndi-key>
  </queue>
  <queue purpose="LocalDeadletterQ">
    <queue-name>XPDinteg_LocalDeadletterQ</queue-name>
    <jndi-key>jms/XPDinteg_LocalDeadletterQ</jndi-key>
  </queue>
  <queue purpose="ServerDeadletterQ">
    <queue-name>XPDinteg_ServerDeadletterQ</queue-name>
    <jndi-key>jms/XPDinteg_ServerDeadletterQ</jndi-key>
  </queue>
</sluice>
