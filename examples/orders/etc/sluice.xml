<!-- Orders on the queue Orders are split. Each line goes to the warehouse, to a review, or to a folder for a person. -->
<sluice location-id="shop">
  <queue purpose="Orders"><queue-name>Orders</queue-name></queue>
  <queue purpose="Review"><queue-name>Review</queue-name></queue>
  <queue purpose="Warehouse"><queue-name>Warehouse</queue-name></queue>

  <adapter type="XPDINTEG_JMS_DESTINATION_ADAPTER" name="Orders">
    <listener><topic>shop/orders</topic></listener>
    <configuration><param name="JndiDestinationKey" value="Orders"/></configuration>
  </adapter>
</sluice>
