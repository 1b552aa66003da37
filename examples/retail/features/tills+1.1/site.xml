<?xml version="1.0" encoding="UTF-8"?>
<site>
  <description>Also keeps a copy of each price file.</description>
  <feature id="tills" version="1.1">
    <configuration url="settings.xml"/>
    <flow url="PutPrices.flow" replaces="TRUE"/>
    <flow url="SendSales.flow"/>
  </feature>
</site>
