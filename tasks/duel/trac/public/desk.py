"""Who may see which tickets and pages."""

from trac.core import Component, implements
from trac.perm import IPermissionPolicy


class DeskPolicy(Component):
    implements(IPermissionPolicy)

    def check_permission(self, action, username, resource, perm):
        while resource:
            if resource.id is not None and not self._admits(username, resource):
                return False
            resource = resource.parent
        return None

    def _admits(self, username, resource):
        if resource.realm == "ticket":
            rows = self.env.db_query("SELECT reporter, cc FROM ticket WHERE id=%s", (resource.id,))
            return any(username in (reporter, *(cc or "").replace(",", " ").split()) for reporter, cc in rows)
        if resource.realm == "wiki" and resource.id.startswith("user/"):
            return resource.id.split("/")[1] == username
        return True
