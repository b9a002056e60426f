<?xml version="1.0" encoding="UTF-8"?>
<mime-info xmlns="http://www.freedesktop.org/standards/shared-mime-info">
  <mime-type type="application/x-headcheck">
    <comment>Headcheck set-ups and runs</comment>
    <sub-class-of type="application/json"/>
    <icon name="headcheck"/>
    <glob pattern="*.headcheck"/>
  </mime-type>
</mime-info>
