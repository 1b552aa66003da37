<?xml version="1.0" encoding="UTF-8"?>
<site>
  <description>A bad version: it takes the prices for JSON, and so parks each file.</description>
  <feature id="tills" version="1.2">
    <configuration url="settings.xml"/>
    <flow url="PutPrices.flow" replaces="TRUE"/>
    <flow url="SendSales.flow"/>
  </feature>
</site>
