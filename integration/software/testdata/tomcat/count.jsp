<% Integer seen = (Integer) session.getAttribute("seen");
   session.setAttribute("seen", seen == null ? 1 : seen + 1);
%>visit ${seen}
