<?xml version="1.0" encoding="UTF-8"?>
<site>
  <description>Prices to the scales, and sales logs to head office.</description>
  <feature id="tills" version="1.0">
    <configuration url="settings.xml"/>
    <flow url="PutPrices.flow" replaces="TRUE"/>
    <flow url="SendSales.flow"/>
  </feature>
</site>
