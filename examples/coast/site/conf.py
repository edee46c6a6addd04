project = "Coast"
extensions = ["vt_publish_sphinx"]
exclude_patterns = ["_build"]
numfig = True

html_show_copyright = False
html_theme_options = {"nosidebar": True, "page_width": "820px", "font_size": "15px"}
