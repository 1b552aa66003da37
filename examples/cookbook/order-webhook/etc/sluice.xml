<sluice location-id="shop">
  <adapter type="SLUICE_WEB_SERVER" name="Web"/>
  <adapter type="SLUICE_HTTP_ENDPOINT" name="Orders">
    <listener><topic>shop/orders</topic></listener>
    <configuration>
      <param name="Path" value="/orders"/>
      <param name="Token" value="${file:etc/shop-token}"/>
    </configuration>
  </adapter>
</sluice>
